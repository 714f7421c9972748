"""What Prometheus scrapes, and the shipped alert rules."""

import json
import re
import subprocess

import pytest

from app.routes.codes import ERROR_CODES
from tests.harness import ROOT
from tests.service.programs import program
from tests.service.scraping import samples

RULES = ROOT / "deploy/alerts.yml"
# For each alert, series that set it off within half an hour.
TROUBLE = {
    "SaysoDown": {'up{job="sayso"}': "0x30"},
    "SaysoFailing": {'sayso_errors_total{code="internal_error"}': "0x28 1 1"},
    "SaysoOverloaded": {'sayso_errors_total{code="overloaded"}': "0+1x30"},
    "SaysoQueueFilling": {
        'sayso_queue_length{queue="recordings"}': "20x30",
        'sayso_queue_places{queue="recordings"}': "34x30",
    },
    "SaysoSlow": {
        'sayso_request_seconds_bucket{route="/verify",le="1.0"}': "0+1x30",
        'sayso_request_seconds_bucket{route="/verify",le="2.5"}': "0+2x30",
        'sayso_request_seconds_bucket{route="/verify",le="+Inf"}': "0+2x30",
    },
    "SaysoManyLocks": {"sayso_locks_total": "0+1x30"},
    "SaysoReplays": {'sayso_verifications_total{reason="replay"}': "0+1x30"},
    "SaysoFewAccepts": {
        'sayso_verifications_total{decision="accept"}': "0+4x30",
        'sayso_verifications_total{decision="reject"}': "0+6x30",
    },
}
CALM = {
    'up{job="sayso"}': "1x30",
    'sayso_errors_total{code="not_enrolled"}': "0+1x30",
    'sayso_verifications_total{decision="accept"}': "0+9x30",
    'sayso_verifications_total{decision="reject"}': "0+1x30",
}


def promtool(*arguments, given=None):
    command = [program("promtool"), *arguments]
    run = subprocess.run(command, input=given, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.fixture(scope="module")
def fresh(deploy):
    with deploy("sqlite") as deployment:
        yield deployment.start(lockout_failures=2)


def test_counts_start_at_zero_and_rise(fresh):
    rises = {
        ("sayso_requests_total", "/verify", "200", "POST"): 2,
        ("sayso_request_seconds_count", "/verify"): 3,
        ("sayso_verifications_total", "fusion", "nnsc", "reject", "replay"): 2,
        ("sayso_locks_total",): 1,
        ("sayso_errors_total", "locked_out"): 1,
        ("sayso_errors_total", "no_such_route"): 1,
    }
    before = samples(fresh)
    assert {before[series] for series in rises} == {0}
    assert {before["sayso_errors_total", code] for code in ERROR_CODES} == {0}
    assert before["sayso_queue_places", "recordings"] == 34
    fresh.enroll("ann").raise_for_status()
    for _ in range(3):
        fresh.verify("ann", "alice-1")
    fresh.admin.get("/nowhere")
    after = samples(fresh)
    assert {series: after[series] for series in rises} == rises


def test_the_rules_use_series_that_are_served(fresh):
    served = fresh.admin.get("/metrics").text
    promtool("check", "metrics", given=served)
    for name, label in re.findall(r'(sayso_\w+)(?:\{(\w+="[^"]*"))?', RULES.read_text()):
        assert re.search(rf"^{name}\b.*{label}", served, re.MULTILINE), (name, label)


def test_each_alert_fires_for_its_own_trouble_only(tmp_path):
    def case(series, alerts):
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts]
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": series[name]} for name in series],
            "promql_expr_test": [{"expr": query, "eval_time": "30m", "exp_samples": firing}],
        }

    assert re.findall(r"alert: (\w+)", RULES.read_text()) == list(TROUBLE)
    cases = [case(CALM, []), *(case(series, [alert]) for alert, series in TROUBLE.items())]
    file = tmp_path / "cases.json"
    file.write_text(json.dumps({"rule_files": [str(RULES)], "tests": cases}))
    promtool("check", "rules", RULES)
    promtool("test", "rules", file)
