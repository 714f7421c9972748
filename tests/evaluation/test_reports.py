"""From trials with planted scores to a report, and its forms."""

import csv
import io
from datetime import UTC, datetime
from html.parser import HTMLParser

import numpy as np
import pytest
from pydantic import ValidationError
from scipy import special

from app.cli.report_output import print_report
from app.runtime.context import open_context
from app.settings import Settings
from app.usecases.evaluation import reports
from core.evaluation.corpora.conditions import PAPER_GRID, STANDARD_GRID, Condition
from core.evaluation.measuring import measure
from core.evaluation.plan import Plan
from core.evaluation.reports.formats import render
from core.evaluation.reports.report import Report
from core.evaluation.trials import Trials
from core.verification.methods import Method

NNSC, PLAIN = Method("nnsc", "fusion"), Method("none", "fusion")
EACH = 1000
HOSTILE = ['=HYPERLINK("x")', "<script>alert(1)</script>", "[/bold]'\"&, مرحبا"]


def planted(eer, *, refused=0, groups=("all",)):
    """Two unit normals, as far apart as gives this EER at the threshold 0."""
    spread = special.ndtri((np.arange(EACH) + 0.5) / EACH)
    score = np.concatenate([spread - special.ndtri(eer), spread + special.ndtri(eer)])
    score[EACH - refused : EACH] = -np.inf
    speaker = np.random.default_rng(0).integers(20, size=2 * EACH)
    is_target = np.arange(2 * EACH) < EACH
    return Trials(
        kind=np.where(is_target, "target", "impostor"),
        speaker=speaker.astype(str),
        claimed=np.where(is_target, speaker, (speaker + 1) % 20).astype(str),
        group=np.resize(groups, 2 * EACH),
        score=score,
        threshold=np.zeros(2 * EACH),
        strictest_rate=np.select([score >= 1, score >= 0], [0.0001, 0.001], np.inf),
        rates=[0.001, 0.0001],
    )


def report_of(scored, name="A report"):
    empty = Report(
        id="1",
        name=name,
        source="corpus",
        created_at=datetime(2020, 1, 1, tzinfo=UTC),
        model_version="v",
        false_accept_rate=0.001,
        speakers=20,
        seed=0,
        impostors_per_probe=None,
        notes=[],
    )
    return empty.with_results([result for each in scored.items() for result in measure(*each)])


def test_a_result_recovers_the_planted_rates():
    (result,) = measure(Condition(), {NNSC: planted(0.1)})
    rates = result.eer, result.false_accept_rate, result.false_reject_rate
    assert rates == pytest.approx([0.1] * 3, abs=0.001)
    assert result.eer_interval[0] < 0.1 < result.eer_interval[1]
    in_force, stricter = result.stricter
    assert (in_force.setting, in_force.false_reject_rate) == (0.001, result.false_reject_rate)
    assert stricter.false_accept_rate == pytest.approx(special.ndtr(-2.2816), abs=0.001)
    assert stricter.false_reject_rate == pytest.approx(special.ndtr(-0.2816), abs=0.001)


def test_refused_trials_count_as_rejections():
    (result,) = measure(Condition(), {NNSC: planted(0.1, refused=100)})
    assert (result.targets, result.refused) == (EACH, 100)
    assert result.false_reject_rate == pytest.approx(0.2)
    assert result.eer > 0.15


def test_only_likelihood_ratios_have_a_cllr():
    fused, cosine = measure(Condition(), {NNSC: planted(0.1), Method("nnsc", "gmm"): planted(0.1)})
    assert 0 < fused.cllr < 1
    assert cosine.cllr is None


def test_gains_are_averaged_both_ways():
    report = report_of(
        {
            Condition("white", 0): {NNSC: planted(0.1), PLAIN: planted(0.4)},
            Condition("fan", 0): {NNSC: planted(0.1), PLAIN: planted(0.1)},
            Condition("fan", 0, room=True): {NNSC: planted(0.1), PLAIN: planted(0.3)},
        }
    )
    (gain,) = report.gains
    assert gain.mean_gain == pytest.approx((0.75 + 0) / 2, abs=0.01)
    assert gain.gain_of_means == pytest.approx(1 - 0.1 / 0.25, abs=0.01)
    assert report.summary[1].mean_eer == pytest.approx(0.8 / 3, abs=0.001)


def test_a_report_in_which_every_trial_was_refused_still_has_all_its_forms():
    trials = planted(0.1)
    trials.score[:], trials.strictest_rate[:] = -np.inf, np.inf
    report = report_of({Condition("white", 0): {NNSC: trials, PLAIN: trials}})
    assert Report.model_validate_json(render(report, "json")).results[0].eer == 1
    assert b"100.00" in render(report, "html")
    assert len(render(report, "csv").splitlines()) == 3


@pytest.fixture(scope="module")
def hostile_report():
    trials = planted(0.1, groups=HOSTILE)
    scored = {Method("nnsc", "fusion", HOSTILE[1]): trials, PLAIN: trials}
    return report_of({Condition(noise, -5): scored for noise in HOSTILE}, name=HOSTILE[1])


def test_no_cell_of_the_csv_is_a_formula(hostile_report):
    rows = list(csv.DictReader(io.StringIO(render(hostile_report, "csv").decode("utf-8-sig"))))
    assert {row["group"] for row in rows} == {"", "'" + HOSTILE[0], *HOSTILE[1:]}
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]
    assert {row["snr_db"] for row in rows} == {"-5.0"}


def test_the_page_shows_names_as_text_and_loads_nothing(hostile_report):
    tags, attributes, texts = [], set(), []

    class Reader(HTMLParser):
        handle_data = texts.append

        def handle_starttag(self, tag, pairs):
            tags.append(tag)
            attributes.update(dict(pairs))

    Reader().feed(render(hostile_report, "html").decode())
    assert "script" not in tags
    assert not attributes & {"src", "href"}
    assert {*HOSTILE, "DET curves", "EER against SNR"} <= set(texts)
    assert tags.count("figure") == 3 + 3 + 2 * 3  # by SNR, DET curves, and each method's scores


def test_the_terminal_shows_names_as_text(hostile_report, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    print_report(hostile_report)
    shown = capsys.readouterr().out
    assert all(name in shown for name in HOSTILE)


def test_the_report_beside_the_models_is_listed_and_marked(tmp_path):
    with open_context(Settings(data_dir=tmp_path)) as context:
        (heading,) = reports.list_reports(context, reports.ReportFilter()).items
        report = reports.read_report(context, heading.id, reports.ResultFilter())
        assert (heading.bundled, heading.model_version) == (
            True,
            context.engines.current.model_version,
        )
    assert report.conditions == [condition.name for condition in STANDARD_GRID]
    assert "not on your speakers" in report.notes[0]


def test_a_plan_is_the_product_of_its_lists_with_the_baseline_added():
    tasks = Plan(enhancer=["nnsc,mmse"], scorer=["gmm"], noise=["fan"], snr=[5], room=True).tasks()
    assert [task.condition.name for task in tasks] == [
        "clean",
        "fan 5 dB",
        "room",
        "room, fan 5 dB",
    ]
    assert [method.pair for method in tasks[0].methods] == ["nnsc+gmm", "mmse+gmm", "none+gmm"]
    assert [task.condition for task in Plan().tasks()] == list(STANDARD_GRID)
    assert len(Plan(grid="paper").tasks()) == len(PAPER_GRID) == 26
    with pytest.raises(ValidationError):
        Plan(snr=["nan"])
