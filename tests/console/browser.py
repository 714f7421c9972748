"""The console in a real Chromium, whose microphone plays a WAV."""

import re
import shutil
from contextlib import contextmanager

import soundfile
from playwright.sync_api import expect, sync_playwright

from tests.harness import EXAMPLES, PATIENCE_SECONDS

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
PHONE = {"width": 360, "height": 740}

expect.set_options(timeout=1000 * PATIENCE_SECONDS / 2)


@contextmanager
def open_chromium(microphone):
    """Chromium reads the file `microphone` anew whenever a page opens the microphone."""
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}%noloop",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def example(name):
    return EXAMPLES / f"{name}.wav"


def attempts_of(server, speaker_id):
    return server.admin.get("/admin/attempts", params={"speaker_id": speaker_id}).json()["items"]


def make_key(server, *scopes, name="unnamed"):
    return server.admin.post("/admin/keys", json={"name": name, "scopes": scopes}).json()


class Console:
    """One tab. `faults` gathers script errors, breaches of the policy and calls to other hosts."""

    def __init__(self, browser, server, microphone, **options):
        self.server, self._microphone = server, microphone
        self.page = browser.new_context(base_url=server.url, **options).new_page()
        self.page.set_default_timeout(1000 * PATIENCE_SECONDS / 2)
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self._note_message)
        self.page.on("request", self._note_request)

    def _note_message(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith((self.server.url + "/", "data:")):
            self.faults.append(request.url)

    def sign_in(self, key=None):
        self.page.goto("/")
        self.page.get_by_label("admin key").fill(key or self.server.admin_key)
        self.page.keyboard.press("Enter")
        expect(self.button("Sign out")).to_be_visible()
        return self

    def visit(self, fragment):
        self.page.goto(f"/#{fragment}")

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def field(self, name):
        return self.page.locator(f"main [name={name}]")

    def take(self, title):
        return self.page.get_by_role("group", name=title, exact=True)

    def row(self, text):
        return self.page.get_by_role("row").filter(has_text=text)

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def confirm(self, verb):
        self.button(verb, self.page.get_by_role("dialog")).click()

    def choose(self, title, file):
        self.page.get_by_label(f"File for {title}").set_input_files(file)

    def choose_takes(self, *names):
        self.page.get_by_label("Choose files").set_input_files([*map(example, names)])

    def record(self, title, name):
        """Says an example into the microphone, by keyboard; gives the meter's highest level."""
        shutil.copy(example(name), self._microphone)
        self.page.context.grant_permissions(["microphone"])
        take, levels = self.take(title), []
        self.button("Record", take).press("Enter")
        seconds = soundfile.info(example(name)).duration + 0.5
        while float(re.sub(" s$", "", take.locator(".clock").inner_text()) or 0) < seconds:
            levels.append(float(take.get_by_label("Level").get_attribute("value")))
            self.page.wait_for_timeout(300)
        self.page.keyboard.press("Enter")
        expect(self.button(f"Play {title}")).to_be_visible()
        return max(levels)

    def lose_next_reply(self):
        """The service does the work of the next request, and the page never hears of it."""
        self.page.evaluate("""() => {
            const send = fetch;
            window.fetch = async (...request) => {
                window.fetch = send;
                await send(...request);
                throw new TypeError("lost");
            };
        }""")

    def hold(self, pattern):
        """Keeps matching requests waiting. Gives the list of their routes."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))
        return held

    def stored_key(self):
        return self.page.evaluate("JSON.parse(sessionStorage.sayso).key")

    def overflows(self):
        return self.page.evaluate("document.documentElement.scrollWidth > innerWidth")
