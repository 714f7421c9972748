"""Evaluations and reports over HTTP, on a server that keeps running."""

from urllib.parse import urljoin

import pytest

from core.evaluation.corpora.files import MAX_ZIP_BYTES
from tests.evaluation.corpora import PROBES, ask, spoken_corpus, wait_for
from tests.harness import audio_bytes, outcome
from tests.service import wire

METHODS = {"enhancer": "nnsc", "scorer": ["fusion", "ivector"]}


@pytest.fixture(scope="module")
def server(sqlite_server):
    return sqlite_server


@pytest.fixture(scope="module")
def evaluation(server):
    reply = ask(server, spoken_corpus(), name="<b>Door</b>", noise="white", snr="0,20", **METHODS)
    assert reply.status_code == 202
    assert server.admin.get(reply.headers["location"]).json()["conditions"] == 3
    behind_a_proxy = "https://example.org/voice/admin/evaluations"
    followed = urljoin(behind_a_proxy, reply.headers["location"])
    assert followed == f"{behind_a_proxy}/{reply.json()['id']}"
    return wait_for(server, reply.json())


def report_of(server, evaluation, **query):
    return server.admin.get(f"/admin/reports/{evaluation['report_id']}", params=query)


def test_an_uploaded_corpus_becomes_a_report(server, evaluation):
    assert (evaluation["status"], evaluation["progress"]) == ("done", 1)
    assert evaluation["conditions_done"] == 3
    report = report_of(server, evaluation).json()
    assert report["conditions"] == ["clean", "white 0 dB", "white 20 dB"]
    assert len(report["results"]) == 3 * 4
    clean = report["results"][0]
    assert (clean["targets"], clean["impostors"], clean["eer"]) == (2, 2, 0)
    assert (clean["false_accept_rate"], clean["false_reject_rate"]) == (0, 0)
    assert "synthesised" in report["notes"][0]


def test_a_report_holds_the_scores_that_verify_gives(server, evaluation):
    scores = []
    for voice in "alice", "bob":
        server.enroll(f"same-{voice}", [f"{voice}-{take}" for take in (1, 2, 3)])
        for probe in PROBES.values():
            scores.append(server.verify(f"same-{voice}", probe, scorer="ivector").json()["score"])
    only = {"condition": "clean", "enhancer": "nnsc", "scorer": "ivector"}
    (result,) = report_of(server, evaluation, **only).json()["results"]
    # The highest is a target's, so the histogram ends there; the DET curve begins at the lowest.
    assert result["scores"]["high"] == pytest.approx(max(scores), abs=0.01)
    assert result["det"]["thresholds"][0] == pytest.approx(min(scores), abs=0.01)


def test_a_report_can_be_narrowed_and_saved(server, evaluation):
    narrowed = report_of(server, evaluation, snr=0, scorer="ivector").json()
    assert [each["mean_eer"] for each in narrowed["summary"]] == [
        each["eer"] for each in narrowed["results"]
    ]
    table = report_of(server, evaluation, format="csv", noise="white")
    assert table.headers["content-type"].startswith("text/csv")
    assert len(table.text.splitlines()) == 1 + 2 * 4
    assert "&lt;b&gt;Door" in report_of(server, evaluation, format="html").text
    assert "No result matches" in report_of(server, evaluation, format="html", snr=7).text
    assert report_of(server, evaluation, scorers="gmm").status_code == 422


def test_reports_are_listed_filtered_and_deleted(server, evaluation):
    def listed(**query):
        page = server.admin.get("/admin/reports", params={"limit": 1, **query}).json()
        more = page["next_cursor"] and listed(**{**query, "cursor": page["next_cursor"]})
        return [item["id"] for item in page["items"]] + (more or [])

    newer = wait_for(server, ask(server, spoken_corpus(), grid="clean", scorer="encoder").json())
    assert listed(since=evaluation["created_at"]) == [newer["id"], evaluation["id"]]
    assert listed(since=evaluation["created_at"], scorer="ivector") == [evaluation["id"]]
    assert evaluation["id"] not in listed(source="enrolled") + listed(model_version="other")
    assert server.admin.delete(f"/admin/reports/{newer['id']}").status_code == 204
    assert report_of(server, newer).status_code == 404
    assert server.admin.delete("/admin/reports/bundled").status_code == 409


def test_an_ended_evaluation_cannot_be_cancelled(server, evaluation):
    assert server.admin.delete(f"/admin/evaluations/{evaluation['id']}").status_code == 409
    assert server.admin.delete("/admin/evaluations/nothing").status_code == 404


def test_an_unreadable_recording_fails_the_evaluation_and_is_numbered_not_named(server):
    files = spoken_corpus() | {"alice/door/4.wav": b"not audio"}
    ended = wait_for(server, ask(server, files).json())
    assert (ended["status"], ended["report_id"]) == ("failed", None)
    assert ended["error"]["detail"].startswith("Entry 4 of the zip: ")
    assert "alice" not in ended["error"]["detail"]
    failed = server.admin.get("/admin/evaluations", params={"status": "failed"}).json()["items"]
    assert failed[0] == ended


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"noise": "thunder"}, "unknown_noise"),
        ({"dictionary": "thunder"}, "unknown_noise"),
        ({"snr": ",".join(map(str, range(50)))}, "grid_too_large"),
        ({"split": "dev"}, "no_such_split"),
        ({"enhancer": "nnsc,best"}, "invalid_request"),
        ({"enhancers": "mmse"}, "invalid_request"),
    ],
)
def test_a_plan_that_cannot_run_is_refused_at_once(server, fields, code):
    reply = ask(server, dict.fromkeys(spoken_corpus(), b""), **fields)
    assert (reply.status_code, reply.json()["code"]) == (422, code)


def test_a_zip_of_one_speaker_is_told_that_it_needs_two(server):
    alone = {name: b"" for name in spoken_corpus() if name.startswith("alice/")}
    assert "at least two speakers" in ask(server, alone).json()["detail"]


def test_a_body_that_is_no_form_starts_nothing(server):
    reply = server.admin.post("/admin/evaluations", json={"grid": "clean"})
    assert "multipart form" in reply.json()["detail"]
    reply = server.admin.post("/admin/evaluations", files={"corpus": ("corpus.zip", b"")})
    assert reply.json()["code"] == "bad_corpus"


@pytest.mark.parametrize("route", ["eer", "evaluations", "reports", "noises", "compare", "enhance"])
def test_only_admins_are_answered(server, route):
    client = server.client_with("verify", "enroll", "manage", "metrics")
    send = client.post if route in ("compare", "enhance") else client.get
    assert send(f"/admin/{route}").status_code == 403


def test_a_large_corpus_keeps_out_another_but_no_login(server, speaker_id):
    server.enroll(speaker_id).raise_for_status()
    headers, body = wire.verify_form(speaker_id, bytes(2**25))
    headers["content-length"] = MAX_ZIP_BYTES
    with wire.admitted(server, "/admin/evaluations", headers) as first:
        first.sendall(body[:-100])
        with wire.begun(server, "/admin/evaluations", headers) as second:
            assert outcome(wire.reply(second)) == (503, "overloaded")
        assert server.verify(speaker_id, audio_bytes("alice-9") + bytes(2**22)).status_code == 200


def test_a_bare_zip_is_refused_unread(server):
    headers = {"content-type": "application/zip", "content-length": MAX_ZIP_BYTES}
    with wire.begun(server, "/admin/evaluations", headers) as connection:
        assert "multipart form" in wire.reply(connection).json()["detail"]


def test_a_new_install_has_a_report_of_the_very_models_that_it_runs(server, speaker_id):
    server.enroll(speaker_id).raise_for_status()
    in_force = server.verify(speaker_id, "alice-5").json()["model_version"]
    report = server.admin.get("/admin/reports/bundled").json()
    assert (report["bundled"], report["model_version"]) == (True, in_force)
    assert "<svg" in server.admin.get("/admin/reports/bundled", params={"format": "html"}).text
