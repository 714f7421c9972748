"""The Administer pages, on a server of their own."""

import re
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

from app.storage import site_models
from core.audio.decoding import encode_wav
from core.numerics.acoustics import equalise
from tests.console.browser import PHONE, Console, example, make_key
from tests.harness import eventually, takes_of

ODD_NAME = '=<img src=x onerror=alert(1)> "سارة" 100% ?#&' + "w" * 60
PAGES = [
    "speakers",
    "attempts",
    "refusals",
    "eer",
    "evaluations",
    "reports",
    "noises",
    "keys",
    "audit",
]


@pytest.fixture(scope="module")
def server(deploy):
    """Alice has 12 attempts of her own, and 12 of impostors, told apart by `reference`."""
    with deploy("sqlite") as deployment:
        server = deployment.start(replay_check=False, lockout_failures=0)
        server.enroll("alice").raise_for_status()
        server.enroll("bob", takes_of("bob")).raise_for_status()
        own = [f"alice-{number}" for number in range(4, 10)]
        for take in 2 * own:
            server.verify("alice", take, reference="genuine").raise_for_status()
        for take in 2 * (takes_of("bob") + takes_of("carol")):
            server.verify("alice", take, reference="impostor").raise_for_status()
        yield server


def attempts(server, **query):
    return server.admin.get("/admin/attempts", params=query).json()["items"]


def test_a_new_install_has_empty_states_and_an_absent_one_an_error(
    chromium, sqlite_deployment, microphone
):
    server = sqlite_deployment.start()
    console = Console(chromium, server, microphone).sign_in()
    empty = {"speakers": "Nobody is enrolled", "attempts": "no login", "evaluations": "No evalu"}
    for page, text in (empty | {"eer": "not known yet"}).items():
        console.visit(f"admin/{page}")
        console.sees(text)
    with sqlite_deployment.transaction() as connection:
        site_models.store_calibration(connection, "other-models", "{}")
    eventually(lambda: server.admin.get("/health").json()["warnings"])
    console.visit("admin/keys")
    expect(console.page.locator("#warnings")).to_contain_text("Refit with sayso calibrate")
    console.page.context.set_offline(True)
    console.visit("admin/noises")
    console.sees("Sayso did not answer")
    console.page.context.set_offline(False)
    console.button("Try again").click()
    console.sees("canteen")
    assert console.faults == []


def test_an_odd_name_stays_text_fits_a_phone_and_can_be_exported_and_erased(console, server):
    server.enroll(ODD_NAME, takes_of("carol")).raise_for_status()
    server.verify(ODD_NAME, "carol-4").raise_for_status()
    console.page.set_viewport_size(PHONE)
    for page in PAGES:
        console.visit(f"admin/{page}")
        expect(console.page.locator(f".tabs [aria-current][href$={page}]")).to_be_visible()
        expect(console.page.locator(".busy, .message.bad, main img")).to_have_count(0)
        assert not console.overflows(), page

    console.visit("admin/speakers")
    console.field("search").press_sequentially(" <IMG ")
    expect(console.page.locator("tbody strong")).to_have_text([ODD_NAME])
    console.page.get_by_role("link", name=ODD_NAME).click()
    expect(console.page.locator(".history circle")).to_have_count(1)
    assert not console.overflows()
    console.page.go_back()
    console.page.reload()
    with console.page.expect_download() as download:
        console.button(f"Export {ODD_NAME}").click()
    assert "record.json" in zipfile.ZipFile(download.value.path()).namelist()
    console.hold("**/export")
    console.button(f"Export {ODD_NAME}").click()
    console.button(f"Erase {ODD_NAME}").click()
    expect(console.page.locator("dialog bdi")).to_have_text(ODD_NAME)
    console.confirm("Erase")
    console.sees("Nothing matches the filters")
    left = server.admin.get("/speakers").json()["items"]
    assert {speaker["speaker_id"] for speaker in left} == {"alice", "bob"}
    console.field("search").press("Escape")  # as its cross does
    expect(console.page.locator("tbody strong")).to_have_text(["alice", "bob"])


def test_ids_that_differ_in_spaces_look_different_and_a_stale_row_goes(console, server):
    ids = ["zoë b", "zoë  b", "zoë\u00a0b"]
    for each in ids:
        server.enroll(each).raise_for_status()
    console.visit("admin/attempts")
    console.field("speaker").fill("ZOE\u0308")
    expect(console.page.locator(".choices a")).to_have_count(3)
    console.visit("admin/speakers?search=zo")
    shown = console.page.locator("tbody strong")
    expect(shown).to_have_count(3)
    assert set(shown.all_inner_texts()) == {"zoë b", "zoë␣␣b", "zoë‹U+00A0›b"}  # noqa: RUF001
    for each in ids:
        server.admin.delete(f"/speakers/{each}").raise_for_status()
    console.page.get_by_role("button", name="Erase").first.click()
    console.confirm("Erase")
    console.sees("Nothing matches the filters")


def test_a_speaker_s_page_adds_and_drops_takes_and_records_consent(console, server):
    console.visit("admin/speakers?id=bob")
    console.page.get_by_label("Add a take to default").set_input_files(example("bob-4"))
    console.confirm("Add")
    console.sees("4, added")
    console.button("Drop the added takes of default").click()
    console.confirm("Drop added takes")
    expect(console.page.locator("td[data-title=Take]")).to_have_count(3)
    console.button("Record the consent of bob").click()
    console.page.get_by_label("Consent, as it was given").fill("Yes, again.")
    console.confirm("Record consent")
    expect(console.row("all passphrases")).to_contain_text("Yes, again.")
    bob = server.admin.get("/speakers/bob").json()
    assert (bob["phrases"][0]["added_takes"], bob["consents"][0]["text"]) == ([], "Yes, again.")


def test_labels_give_the_live_eer_and_the_cost_of_a_stricter_threshold(console, server):
    for attempt in attempts(server, speaker_id="alice")[1:]:
        label = {"label": attempt["reference"]}
        server.admin.put(f"/admin/attempts/{attempt['attempt_id']}/label", json=label)
    console.visit("admin/attempts")
    unlabelled = console.row("alice").first.get_by_label("Who really spoke")
    for label, impostors in ("impostor", 12), ("unknown", 11), ("impostor", 12):
        with console.page.expect_response("**/label"):
            unlabelled.select_option(label=label)
        assert len(attempts(server, label="impostor")) == impostors
    console.page.get_by_role("search").locator("[name=label]").select_option("genuine")
    expect(console.page.locator("tbody tr")).to_have_count(12)
    counted = server.admin.get("/admin/counts").json()["attempts"]
    expect(console.page.locator(".stat strong").first).to_have_text(str(counted))
    console.page.route("**/label", lambda route: route.abort())
    console.page.set_viewport_size(PHONE)
    last = console.page.get_by_label("Who really spoke").last
    last.scroll_into_view_if_needed()
    last.select_option("impostor")
    expect(console.page.get_by_text("The label was not saved")).to_be_in_viewport()
    expect(last).to_be_in_viewport()
    expect(last).to_have_value("genuine")

    console.visit("admin/eer")
    expect(console.page.get_by_role("img", name="False rejects against")).to_be_visible()
    live = server.admin.get("/admin/eer").json()
    shown = console.page.locator(".stat", has_text="Equal error").locator("strong").inner_text()
    assert float(shown.removesuffix("%")) == pytest.approx(100 * live["eer"], abs=0.1)
    settings = console.page.locator("td code").all_inner_texts()
    assert [*map(float, settings)] == [row["setting"] for row in live["stricter"]] != []


def test_an_evaluation_shows_progress_and_ends_in_a_report_with_plots(console):
    console.visit("admin/evaluations")
    console.field("name").fill("<b>First")
    console.field("grid").select_option("clean")
    console.button("Start").dblclick()
    expect(console.page.get_by_role("progressbar")).to_be_visible()
    console.page.get_by_role("link", name="Open the report").click()

    report = console.page.frame_locator("iframe")
    expect(report.get_by_role("heading", level=1)).to_have_text("<b>First")
    expect(report.locator("polyline.nnsc").first).to_have_css("stroke-width", "5px")
    expect(report.get_by_text("What a stricter threshold would cost")).to_be_visible()
    with console.page.expect_download() as download:
        console.button("Save CSV").click()
    assert b"nnsc" in download.value.path().read_bytes()

    console.visit("admin/reports")
    console.button("Delete <b>First").click()
    console.confirm("Delete")
    expect(console.row("<b>First")).to_have_count(0)

    console.visit("admin/evaluations")
    expect(console.row("<b>First")).to_have_text([re.compile("Its report was deleted")])


def test_a_noise_dictionary_is_added_offered_evaluated_and_deleted(console, server):
    white = np.random.default_rng(0).standard_normal(96_000).astype(np.float32)
    whine = equalise(white, np.array([1400, 1500, 2500, 2600]), np.array([1e-4, 1, 1, 1e-4]))
    console.visit("admin/noises")
    console.field("name").fill("hall #2")
    console.field("file").set_input_files(
        {"name": "hall.wav", "mimeType": "audio/wav", "buffer": encode_wav(whine)}
    )
    console.button("Add").click()
    expect(console.page.locator(".message.good")).to_have_text("Added hall #2.")
    console.visit("compare")
    console.field("add_noise").select_option("hall #2")
    console.visit("admin/evaluations")
    console.field("name").fill("Second")
    console.page.get_by_role("checkbox", name="hall #2").check()
    expect(console.field("grid")).to_be_disabled()
    console.button("Start").click()
    console.button("Cancel Second").click()
    expect(console.row("Second")).to_contain_text("cancelled")
    assert server.admin.get("/admin/evaluations").json()["items"][0]["plan"]["noise"] == ["hall #2"]
    console.visit("admin/noises")
    console.button("Delete hall #2").click()
    console.confirm("Delete")
    expect(console.row("hall #2")).to_have_count(0)


def test_a_key_is_made_and_revoked_by_keyboard_and_long_lists_page(console, server):
    make_key(server, "metrics", name="old")
    for _ in range(50):
        make_key(server, "metrics")
    console.visit("admin/keys")
    keyboard = console.page.keyboard
    console.field("name").focus()
    keyboard.type("back end")
    for key in "Tab", "Tab", "Tab", "Tab", "Space", "Enter":  # to `manage`, the fourth scope
        keyboard.press(key)
    expect(console.field("made")).to_be_focused()
    client = server.client(console.field("made").input_value())
    assert client.get("/speakers").status_code == 200

    expect(console.page.locator("tbody tr")).to_have_count(50)
    console.button("Show more").press("Enter")
    expect(console.page.locator("tbody tr")).to_have_count(53)
    console.button("Revoke old").click()
    console.confirm("Revoke")
    expect(console.row("old")).to_contain_text("Revoked")
    expect(console.row("old")).to_be_focused()
    expect(console.row("old")).to_be_in_viewport()
    console.button("Revoke back end").press("Enter")
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(console.row("back end")).to_contain_text("Revoked")
    assert client.get("/speakers").status_code == 401
    expect(console.field("made")).to_have_count(0)
    console.visit("admin/audit?action=revoke_key")
    expect(console.page.locator("td[data-title=Detail]")).to_have_text(["back end", "old"])
    expect(console.page.locator("td[data-title=By]")).to_have_text(["first admin"] * 2)
