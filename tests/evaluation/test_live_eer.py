"""/admin/eer, on attempts with planted scores and on real ones."""

import csv
import secrets
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert

from app.storage.schema import new_id
from app.storage.tables import attempts

TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
MONTH = TODAY.replace(day=1)


@pytest.fixture
def history(server):
    """Attempts of a model version of their own, which other tests' attempts cannot join."""
    version = secrets.token_hex(5)

    class History:
        def add(self, label, scores, *, created_at=TODAY, **columns):
            rows = [
                {
                    "id": new_id(created_at),
                    "created_at": created_at,
                    "speaker_id": f"{version}-{number % 12}",
                    "decision": "accept" if (score or 0) >= 20 else "reject",
                    "reason": None,
                    "score": score,
                    "threshold": 20,
                    "enhancer": "nnsc",
                    "scorer": "fusion",
                    "noise": "auto",
                    "model_version": version,
                    "speech_seconds": 2,
                    "snr_db": 30,
                    "narrowband": False,
                    "label": label,
                    "scores": {},
                    "evidence": {},
                    **columns,
                }
                for number, score in enumerate(scores)
            ]
            with server.deployment.transaction() as connection:
                connection.execute(insert(attempts), rows)

        def add_overlapping(self, **columns):
            """A quarter of each kind lies on the wrong side of 15."""
            self.add("genuine", range(10, 30), **columns)
            self.add("impostor", range(20), **columns)

        def eer(self, **filters):
            reply = server.admin.get("/admin/eer", params={"model_version": version, **filters})
            return reply.raise_for_status().json()

    return History()


def test_the_rates_are_those_of_the_labelled_attempts(history):
    history.add_overlapping()
    history.add(None, [99] * 10)
    report = history.eer()
    assert report["eer"] == 0.25
    assert report["eer_interval"][0] < 0.25 < report["eer_interval"][1]
    assert (report["false_accept_rate"], report["false_reject_rate"]) == (0, 0.5)
    assert (report["attempts"], report["labelled_share"], report["speakers"]) == (50, 0.8, 12)
    assert report["det"]["false_accept_rates"][0] == 1
    assert "40 of 50" in report["notes"][0]


def test_replays_other_methods_and_other_models_are_left_out(history):
    history.add_overlapping()
    for other in {"reason": "replay"}, {"scorer": "gmm"}, {"enhancer": "none"}:
        history.add("impostor", [99] * 10, **other)
    history.add("impostor", [99] * 10, model_version="older")
    assert (history.eer()["eer"], history.eer()["attempts"]) == (0.25, 40)
    assert history.eer(scorer="gmm")["impostor"] == history.eer(enhancer="none")["impostor"] == 10


def test_inconclusive_attempts_count_as_rejections(history):
    history.add("genuine", [50] * 15)
    history.add("genuine", [50, 50, 50, None, None], decision="inconclusive", snr_db=None)
    history.add("impostor", range(10))
    report = history.eer()
    assert (report["genuine"], report["eer"], report["false_reject_rate"]) == (20, 0.25, 0.25)


def test_too_few_attempts_give_a_reason_and_no_figure(history):
    history.add("genuine", range(30))
    history.add("impostor", range(9))
    report = history.eer()
    assert report["eer"] is report["eer_interval"] is report["det"] is None
    assert "30 genuine and 9 impostor" in report["reason"]


def test_periods_and_snrs_are_told_apart(history):
    yesterday = TODAY - timedelta(days=1)
    history.add_overlapping(created_at=yesterday, snr_db=0)
    history.add("genuine", [50] * 10)
    history.add("impostor", [0] * 10)
    report = history.eer(period="day")
    assert [(each["period"], each["eer"]) for each in report["by_period"]] == [
        (str(yesterday.date()), 0.25),
        (str(TODAY.date()), 0),
    ]
    bands = [(each["min_snr"], each["max_snr"], each["eer"]) for each in report["by_snr"]]
    assert bands == [(None, 5, 0.25), (20, None, 0)]
    assert history.eer(until=TODAY.isoformat())["eer"] == history.eer(max_snr=5)["eer"] == 0.25
    assert history.eer(since=str(TODAY.date()))["eer"] == history.eer(min_snr=5)["eer"] == 0


@pytest.mark.parametrize(
    ("column", "values", "breakdown", "field", "query"),
    [
        ("phrase_id", ("pay", "door"), "by_phrase", "phrase_id", {"phrase_id": "pay"}),
        ("api_key_id", ("shop", "line"), "by_key", "key_id", {"key_id": "shop"}),
        ("false_accept_rate", (0.01, 0.001), "by_rate", "setting", {"false_accept_rate": 0.01}),
        (
            "bandwidth_hz",
            (5250, 7000),
            "by_bandwidth",
            "min_bandwidth_hz",
            {"max_bandwidth_hz": 7e3},
        ),
    ],
)
def test_groups_are_told_apart(history, column, values, breakdown, field, query):
    history.add_overlapping(**{column: values[0]})
    history.add("genuine", [50] * 10, **{column: values[1]})
    history.add("impostor", [0] * 10, **{column: values[1]})
    groups = [(each[field], each["eer"]) for each in history.eer()[breakdown]]
    assert groups == [(values[0], 0.25), (values[1], 0)]
    assert history.eer(**query)["eer"] == 0.25


def test_versions_are_pooled_by_each_scores_distance_from_its_threshold(history, speaker_id):
    for version, shift in ("older", 0), ("newer", 100):
        columns = {"model_version": version, "threshold": shift + 20, "phrase_id": speaker_id}
        history.add("genuine", [shift + 30] * 10, **columns)
        history.add("impostor", [shift] * 10, **columns)
    report = history.eer(model_version="all", phrase_id=speaker_id)
    assert (report["eer"], report["attempts"]) == (0, 40)
    assert {each["model_version"] for each in report["by_model_version"]} == {"older", "newer"}


def test_a_month_ends_at_midnight_in_the_zone_given(history):
    history.add_overlapping(created_at=MONTH - timedelta(hours=1))
    in_tokyo = history.eer(time_zone="Asia/Tokyo", since=str(MONTH.date()))
    assert [each["period"] for each in in_tokyo["by_period"]] == [str(MONTH.date())]
    assert history.eer(since=str(MONTH.date()))["attempts"] == 0


def test_the_csv_has_a_row_for_each_group_and_runs_no_formula(history, server):
    history.add_overlapping(phrase_id="=1+1")
    query = {"model_version": history.eer()["model_version"], "format": "csv"}
    text = server.admin.get("/admin/eer", params=query).text
    rows = {row["by"]: row for row in csv.DictReader(text.splitlines())}
    assert (rows["all"]["eer"], rows["all"]["genuine"]) == ("0.25", "20")
    assert float(rows["all"]["eer_low"]) < 0.25 < float(rows["all"]["eer_high"])
    assert (rows["phrase"]["phrase_id"], rows["snr"]["min_snr"]) == ("'=1+1", "20.0")


def test_a_labelled_login_is_decided_again_under_stricter_settings(sqlite_server):
    server, since = sqlite_server, datetime.now(UTC).isoformat()
    server.enroll("labelled").raise_for_status()
    for take, label in ("alice-9", "genuine"), ("bob-4", "impostor"):
        attempt = server.verify("labelled", take).json()["attempt_id"]
        server.admin.put(f"/admin/attempts/{attempt}/label", json={"label": label})
    report = server.admin.get("/admin/eer", params={"since": since}).json()
    settings = [each["setting"] for each in report["stricter"]]
    assert (report["genuine"], report["impostor"]) == (1, 1)
    assert report["stricter"][0] == {
        "setting": 0.001,
        "false_accept_rate": 0,
        "false_reject_rate": 0,
    }
    assert settings == sorted(settings, reverse=True)
