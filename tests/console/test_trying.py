"""Try it and Compare."""

import io
import re

import numpy as np
import soundfile
from playwright.sync_api import expect

from core.verification.methods import ENHANCERS, SCORERS
from tests.console.browser import PHONE, Console, attempts_of, example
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
    tab.button("Record", tab.take("New take")).dblclick()
    expect(tab.button("Stop", tab.take("New take"))).to_be_visible()
    expect(verdict).to_contain_text("Accepted")


def test_a_refused_microphone_and_poor_takes_get_advice(console):
    console.page.context.grant_permissions([])
    console.button("Record", console.take("Take 1")).click()
    console.sees("may not use the microphone")

    hiss = np.random.default_rng(0).standard_normal(16000)
    speech, _ = soundfile.read(example("alice-1"))
    files = {
        "Sounds good": example("alice-1"),
        "Nothing was heard": wav(np.zeros(16000)),
        "distorts": wav(np.clip(20 * speech, -1, 1)),
        "Check the microphone": wav(0.002 * hiss),
        "Sayso will say": example("alice-white-5db"),
        "No speech stands out": wav(0.1 * hiss),
        "Very short": wav(np.concatenate([speech[:12000], np.tile(speech[:2000], 4)])),
        "cut off": wav(speech[: 24000 + np.abs(speech[24000:]).argmax()]),
        "Very quiet": wav(0.015 * speech / np.abs(speech).max()),
        "cannot play": {"name": "notes.wav", "mimeType": "audio/wav", "buffer": b"notes"},
    }
    for advice, file in files.items():
        console.choose("New take", file)
        expect(console.take("New take")).to_contain_text(advice)


def test_takes_are_checked_as_they_come_and_a_new_file_replaces_the_refused_one(
    console, server, speaker_id
):
    def enrolled_at():
        return server.admin.get(f"/speakers/{speaker_id}/phrases/default").json()["enrolled_at"]

    console.button("Enrol").click()
    console.sees("Fill in “Speaker” first")
    console.field("speaker_id").fill(speaker_id)
    console.choose("Take 2", example("alice-1"))
    expect(console.take("Take 2")).to_contain_text("Checked")
    console.choose("Take 3", example("alice-1"))
    expect(console.take("Take 3")).to_contain_text(re.compile("Take 3 .* same recording as Take 2"))
    console.button("Enrol").click()
    console.sees("Take 1 is missing")
    console.choose_takes("alice-2", "alice-3")
    expect(console.page.locator(".advice.good")).to_have_text([re.compile("Checked: ")] * 3)
    console.choose_takes("bob-1")
    console.button("Enrol").click()
    console.sees("Nothing was enrolled. Record Take 4 again.")
    console.button("Remove Take 4").click()
    expect(console.take("Take 4")).to_have_count(0)

    server.enroll(speaker_id).raise_for_status()
    first = enrolled_at()
    console.button("Enrol").click()
    expect(console.button("Cancel")).to_be_focused()
    console.page.keyboard.press("Escape")
    expect(console.page.locator(".busy")).to_have_count(0)
    assert enrolled_at() == first
    console.field("consent").fill("I agree.")
    console.button("Enrol").click()
    console.confirm("Replace")
    console.sees(f"Enrolled {speaker_id}, with consent")
    assert enrolled_at() != first
    expect(console.field("consent")).to_have_value("")


def test_one_take_is_one_attempt_however_verify_is_pressed(chromium, deploy, microphone):
    with deploy("postgresql") as deployment:
        server = deployment.start(workers=2)
        server.enroll("alice").raise_for_status()
        console = Console(chromium, server, microphone).sign_in()
        console.field("speaker_id").fill("alice")
        verify, verdict = console.button("Verify"), console.page.locator(".verdict")

        console.choose("New take", example("alice-4"))
        verify.dblclick()
        expect(verdict).to_contain_text(re.compile("Accepted.*alice.*alice-4.wav"))
        verify.press("Enter")
        console.sees("This take has its answer")

        console.choose("New take", example("alice-5"))
        expect(verdict).to_have_count(0)
        console.lose_next_reply()
        verify.click()
        console.sees("Sayso did not answer")
        verify.click()
        expect(verdict).to_contain_text("Accepted")

        console.page.get_by_text("Options").last.click()
        console.field("false_accept_rate").select_option(index=1)
        rate = float(console.field("false_accept_rate").input_value())
        console.sees("Options (False-accept rate")
        console.choose("New take", example("bob-1"))
        verify.focus()
        for _ in range(8):
            console.page.keyboard.down("Enter")
        expect(verdict).to_contain_text("Rejected")
        made = attempts_of(server, "alice")
        assert [each["decision"] for each in made] == ["reject", "accept", "accept"]
        assert made[0]["false_accept_rate"] == rate < made[1]["false_accept_rate"]

        console.field("speaker_id").fill("bob")
        expect(verdict).to_have_count(0)
        console.page.reload()
        expect(console.field("speaker_id")).to_have_value("bob")
        assert console.faults == []
        console.page.context.close()


def test_the_try_that_locks_shows_a_countdown_and_unlock(console, server, speaker_id):
    console.page.set_viewport_size(PHONE)
    console.choose("New take", example("bob-1"))
    for typed, words in ("a/b", "“Speaker” must not hold a slash."), (speaker_id, "enrol first."):
        console.field("speaker_id").fill(typed)
        console.button("Verify").click()
        expect(console.page.locator(".message.bad")).to_have_text(re.compile(f"{words}$"))

    server.enroll(speaker_id).raise_for_status()
    for _ in range(4):
        server.verify(speaker_id, "bob-1")
    console.button("Verify").click()
    timer = console.page.get_by_role("timer")
    expect(timer).to_be_in_viewport()
    expect(timer).not_to_have_text(timer.inner_text())
    assert not console.overflows()

    console.button(f"Unlock {speaker_id}").press("Enter")
    expect(timer).to_have_count(0)
    assert console.page.evaluate("document.querySelector('main').contains(document.activeElement)")
    assert server.admin.get(f"/speakers/{speaker_id}/lock").json()["failures"] == 0


def test_compare_shows_and_scores_every_enhancer_and_is_no_attempt(console, server, speaker_id):
    server.enroll(speaker_id).raise_for_status()
    console.field("speaker_id").fill(speaker_id)
    console.choose("New take", example("alice-4"))
    console.page.get_by_role("link", name="Compare").click()
    console.page.set_viewport_size(PHONE)
    console.button("Compare").click()
    noise, snr = (console.field(name).input_value() for name in ("add_noise", "snr"))
    caption = console.page.get_by_text(f"alice-4.wav as {speaker_id}, with {noise} noise at {snr}")
    expect(caption).to_be_in_viewport()
    default = console.page.get_by_role("heading", name=ENHANCERS[0], exact=True).locator("..")
    expect(default).to_contain_text("Accepted")

    pictures = console.page.locator("canvas")
    expect(pictures).to_have_count(len(ENHANCERS) + 1)
    drawn = pictures.evaluate_all("(all) => all.map((canvas) => canvas.toDataURL())")
    assert len(set(drawn)) == len(drawn)
    expect(console.page.locator("td .mark")).to_have_count(len(drawn) * len(SCORERS))

    asked = {"enhancer": "wiener", "scorer": "ivector", "add_noise": noise, "snr": snr}
    reply = server.verify(speaker_id, "alice-4", route="/admin/compare", **asked).json()
    console.field("scorer").select_option("ivector")
    tile = console.page.get_by_role("article").filter(has_text="Wiener filter")
    expect(tile).to_contain_text(f"Score {reply['results'][0]['score']:.2f}")
    assert attempts_of(server, speaker_id) == []
    assert not console.overflows()
    console.field("snr").fill("-3")
    expect(pictures).to_have_count(0)


def test_the_spectrogram_agrees_with_numpy(tab):
    samples = np.random.default_rng(0).standard_normal(512)
    tab.page.goto("/")
    script = "async (x) => [...(await import('/console/files/sound.js')).levels(x)]"
    expected = np.abs(np.fft.rfft(samples * 2 * np.hanning(513)[:-1]))[:-1]
    levels = tab.page.evaluate(script, samples.tolist())
    np.testing.assert_allclose(levels, 20 * np.log10(expected), atol=0.01)
