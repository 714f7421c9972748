"""Signing in, Try it and Compare."""

import io
import re

import numpy as np
import soundfile
from playwright.sync_api import expect

from core.verification.methods import ENHANCERS, SCORERS
from tests.console.browser import PHONE, example
from tests.harness import takes_of

WATCH_MICROPHONE = """
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.opened = [];
    navigator.mediaDevices.getUserMedia = async (wanted) => {
        const stream = await open(wanted);
        const [track] = stream.getTracks();
        opened.push({track, settings: track.getSettings()});
        return stream;
    };"""


def wav(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, 16000, format="WAV")
    return {"name": "made.wav", "mimeType": "audio/wav", "buffer": file.getvalue()}


def attempts_of(server, speaker_id):
    return server.admin.get("/admin/attempts", params={"speaker_id": speaker_id}).json()["items"]


def test_a_link_signs_in_once_and_signing_out_revokes_its_key(tab, server):
    link = server.deployment.run("sign-in-link", "--url", server.url).stdout.strip()
    tab.page.goto(link)
    expect(tab.page).to_have_title("Try it · Sayso")
    assert tab.page.url == f"{server.url}/#try"
    key = tab.page.evaluate("JSON.parse(sessionStorage.sayso).key")
    assert server.client(key).get("/speakers").status_code == 200

    tab.button("Sign out").click()
    expect(tab.page).to_have_title("Sign in · Sayso")
    assert server.client(key).get("/speakers").status_code == 401
    tab.page.goto(link)
    tab.sees("This link has been used")


def test_only_a_valid_admin_key_opens_the_console(tab, server):
    def make(scope):
        return server.admin.post("/admin/keys", json={"scopes": [scope]}).json()

    tab.visit("admin/keys")
    refusals = {"nonsense": "unknown", "ключ": "not a key", make("verify")["key"]: "`admin`"}
    for key, message in refusals.items():
        tab.field("key").fill(key)
        tab.button("Sign in").click()
        expect(tab.page.get_by_role("status")).to_contain_text(message)

    admin = make("admin")
    tab.sign_in(admin["key"])
    server.admin.delete(f"/admin/keys/{admin['id']}")
    tab.visit("admin/speakers")
    tab.sees("Your key has expired or was revoked.")


def test_the_page_is_public_under_a_strict_policy_and_the_docs_load_from_here(tab):
    policy = tab.page.goto("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    tab.page.goto("/docs")
    tab.sees("/verify")


def test_a_speaker_enrols_and_is_verified_from_the_microphone(tab, server, speaker_id):
    tab.page.add_init_script(WATCH_MICROPHONE)
    tab.sign_in().field("speaker_id").fill(speaker_id)
    for number, name in enumerate(takes_of("alice"), 1):
        assert tab.record(f"Take {number}", name) > -30
    tab.button("Enrol").press("Enter")
    tab.sees(f"Enrolled {speaker_id}")
    tab.record("New take", "alice-5")
    tab.button("Verify").press("Enter")

    verdict = tab.page.locator(".verdict")
    expect(verdict).to_contain_text("Accepted")
    (attempt,) = attempts_of(server, speaker_id)
    shown = f"Score {attempt['score']:.2f}, threshold {attempt['threshold']:.2f}"
    expect(verdict).to_contain_text(shown)
    uses = tab.page.evaluate(
        "opened.map((use) => ({...use.settings, state: use.track.readyState}))"
    )
    assert [use["state"] for use in uses] == ["ended"] * 4
    for processing in "noiseSuppression", "autoGainControl", "echoCancellation":
        assert [use[processing] for use in uses] == [False] * 4

    tab.button("Play New take").click()
    expect(tab.button("Play New take")).to_have_text("Stop")
    tab.button("Verify").click()
    expect(verdict).to_contain_text("heard before")


def test_a_refused_microphone_and_poor_takes_get_advice(console):
    console.page.context.grant_permissions([])
    console.button("Record", console.take("Take 1")).click()
    console.sees("may not use the microphone")

    speech, _ = soundfile.read(example("alice-1"))
    files = {
        "Sounds good": example("alice-1"),
        "Nothing was heard": wav(np.zeros(16000)),
        "distorts": wav(np.clip(20 * speech, -1, 1)),
        "Enrol somewhere quieter": example("alice-white-5db"),
        "Very short": wav(np.concatenate([speech[:12000], np.tile(speech[:2000], 4)])),
        "cut off": wav(speech[: 24000 + np.abs(speech[24000:]).argmax()]),
        "Very quiet": wav(0.015 * speech / np.abs(speech).max()),
        "cannot play": {"name": "notes.wav", "mimeType": "audio/wav", "buffer": b"notes"},
    }
    for advice, file in files.items():
        console.choose("Take 1", file)
        expect(console.take("Take 1")).to_contain_text(advice)


def test_enrolment_names_the_take_at_fault_and_asks_before_replacing(console, server, speaker_id):
    def enrolled_at():
        return server.admin.get(f"/speakers/{speaker_id}/phrases/default").json()["enrolled_at"]

    console.field("speaker_id").fill(speaker_id)
    console.button("Enrol").click()
    console.sees("Take 1 is missing")
    console.choose_takes("alice-1", "alice-2", "alice-1")
    expect(console.take("Take 3")).to_contain_text("Sounds good")
    console.button("Enrol").click()
    console.sees("is the same recording as")
    expect(console.take("Take 3")).to_contain_text("Refused")

    server.enroll(speaker_id).raise_for_status()
    first = enrolled_at()
    console.choose_takes(*takes_of("bob"))
    console.button("Enrol").click()
    expect(console.button("Cancel")).to_be_focused()
    console.page.keyboard.press("Escape")
    expect(console.page.locator(".busy")).to_have_count(0)
    assert enrolled_at() == first
    console.button("Enrol").click()
    console.confirm("Replace")
    console.sees(f"Enrolled {speaker_id}")
    assert enrolled_at() != first


def test_an_impostor_is_rejected_then_locked_out(console, server, speaker_id):
    console.page.set_viewport_size(PHONE)
    console.field("speaker_id").fill(speaker_id)
    console.choose("New take", example("bob-1"))
    console.button("Verify").click()
    expect(console.page.locator(".message.bad")).to_contain_text(re.compile("enrol", re.I))

    server.enroll(speaker_id).raise_for_status()
    console.button("Verify").evaluate("(button) => { button.click(); button.click(); }")
    console.sees("The voice is not close enough")
    assert len(attempts_of(server, speaker_id)) == 1
    assert not console.overflows()

    for _ in range(4):
        server.verify(speaker_id, "bob-1")
    console.button("Verify").click()
    console.button("Unlock now").click()
    console.sees("Unlocked.")
    assert server.admin.get(f"/speakers/{speaker_id}/lock").json()["failures"] == 0


def test_compare_shows_and_scores_every_enhancer_and_is_no_attempt(console, server, speaker_id):
    server.enroll(speaker_id).raise_for_status()
    console.field("speaker_id").fill(speaker_id)
    console.choose("New take", example("alice-4"))
    console.page.get_by_role("link", name="Compare").click()
    console.field("add_noise").select_option("canteen")
    console.field("snr").fill("5")
    console.button("Compare").click()

    pictures = console.page.locator("canvas")
    expect(pictures).to_have_count(len(ENHANCERS) + 1)
    drawn = pictures.evaluate_all("(all) => all.map((canvas) => canvas.toDataURL())")
    assert len(set(drawn)) == len(drawn)
    expect(console.page.locator("td .mark")).to_have_count(len(drawn) * len(SCORERS))

    asked = {"enhancer": "wiener", "scorer": "ivector", "add_noise": "canteen", "snr": 5}
    reply = server.verify(speaker_id, "alice-4", route="/admin/compare", **asked).json()
    console.field("scorer").select_option("ivector")
    tile = console.page.get_by_role("article").filter(has_text="Wiener filter")
    expect(tile).to_contain_text(f"Score {reply['results'][0]['score']:.2f}")
    assert attempts_of(server, speaker_id) == []
    console.page.set_viewport_size(PHONE)
    assert not console.overflows()


def test_the_spectrogram_agrees_with_numpy(tab):
    samples = np.random.default_rng(0).standard_normal(512)
    tab.page.goto("/")
    script = "async (x) => [...(await import('/console/files/sound.js')).levels(x)]"
    expected = np.abs(np.fft.rfft(samples * 2 * np.hanning(513)[:-1]))[:-1]
    levels = tab.page.evaluate(script, samples.tolist())
    np.testing.assert_allclose(levels, 20 * np.log10(expected), atol=0.01)
