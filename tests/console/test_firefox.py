"""The main paths in a stock Firefox, which Playwright cannot drive."""

import os
import shutil
import subprocess

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.console.browser import attempts_of, example
from tests.harness import PATIENCE_SECONDS, eventually, takes_of

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
GECKODRIVER = shutil.which("geckodriver")
PULSEAUDIO = shutil.which("pulseaudio")
PREFERENCES = {
    "media.navigator.streams.fake": True,  # a steady tone
    "media.navigator.permission.disabled": True,
    "network.dns.disabled": True,  # so that Firefox's own services reach no host
    "dom.ipc.processPrelaunch.enabled": False,
}


class Tab:
    def __init__(self, driver):
        self.driver = driver
        stale = [StaleElementReferenceException]
        self.wait = WebDriverWait(driver, PATIENCE_SECONDS, ignored_exceptions=stale).until

    def find(self, selector, text=""):
        def found(driver):
            matches = driver.find_elements(By.CSS_SELECTOR, selector)
            return next((each for each in matches if text in each.text), None)

        try:
            return self.wait(found)
        except TimeoutException:
            page = self.driver.find_element(By.TAG_NAME, "body").text
        pytest.fail(f"No {selector} holds {text!r}. The page says:\n{page}")

    def click(self, selector, text=""):
        """Tries again if the page replaces the element meanwhile."""
        self.wait(lambda _: self.find(selector, text).click() is None)

    def choose(self, selector, *names):
        self.find(selector).send_keys("\n".join(str(example(name)) for name in names))


@pytest.fixture(scope="module")
def socket(tmp_path_factory):
    return tmp_path_factory.mktemp("sound") / "socket"


@pytest.fixture(scope="module")
def sound_server(socket):
    """Gives Firefox an output device, which plays to nowhere."""
    if not (FIREFOX and GECKODRIVER and PULSEAUDIO):
        pytest.skip("Firefox, geckodriver or pulseaudio is not on PATH")
    modules = ["module-null-sink", f"module-native-protocol-unix auth-anonymous=1 socket={socket}"]
    command = [PULSEAUDIO, "-n", "--exit-idle-time=-1", *(f"--load={each}" for each in modules)]
    folders = dict.fromkeys(["HOME", "XDG_RUNTIME_DIR"], str(socket.parent))
    with subprocess.Popen(command, env=folders) as process:
        try:
            eventually(socket.exists)
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def firefox(sound_server, socket, server):
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    for name, value in PREFERENCES.items():
        options.set_preference(name, value)
    environment = os.environ | {"PULSE_SERVER": f"unix:{socket}"}
    service = webdriver.FirefoxService(GECKODRIVER, env=environment)
    with webdriver.Firefox(options, service) as driver:
        tab = Tab(driver)
        driver.get(server.url)
        tab.find("[name=key]").send_keys(server.admin_key, Keys.ENTER)
        tab.find("h1", "Try it")
        yield tab


def test_a_speaker_is_enrolled_verified_compared_and_erased(firefox, server, speaker_id):
    firefox.find("[name=speaker_id]").send_keys(speaker_id)
    firefox.choose("input[multiple]", *takes_of("alice"))
    firefox.find("[aria-label='Take 3'] .advice", "Checked")
    firefox.click("button", "Enrol")
    firefox.find(".message", f"Enrolled {speaker_id}")
    firefox.choose("[aria-label='File for New take']", "alice-4")
    webdriver.ActionChains(firefox.driver).double_click(firefox.find("button", "Verify")).perform()
    firefox.find(".verdict", "Accepted")
    assert len(attempts_of(server, speaker_id)) == 1

    firefox.click("nav a", "Compare")
    firefox.click("button", "Compare")
    firefox.find(".tile canvas")

    firefox.click("nav a", "Administer")
    firefox.find("[name=search]").send_keys(speaker_id.upper())
    firefox.click("tbody tr:only-child a", speaker_id)
    firefox.find(".history circle")
    firefox.click("button", "Erase")
    firefox.click("dialog button", "Erase")
    firefox.find(".empty", "Nobody with this id")
    assert server.admin.get(f"/speakers/{speaker_id}").status_code == 404


def test_the_recorder_captures_sound_and_says_so_when_it_cannot(firefox, sound_server):
    take = "[aria-label='New take']"
    firefox.click("nav a", "Try it")
    firefox.click(f"{take} .record")
    firefox.find(f"{take} .advice", "Speak, then press Stop")
    firefox.wait(lambda _: float(firefox.find(f"{take} .clock", " s").text[:-2]) > 1)
    firefox.click(f"{take} .record", "Stop")
    firefox.find(f"{take} .advice", "No speech stands out")

    sound_server.terminate()  # with no output device, Firefox never starts an AudioContext
    sound_server.wait()
    firefox.click(f"{take} .record")
    firefox.find(f"{take} .advice", "audio did not start")
