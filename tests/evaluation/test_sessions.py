"""Manifests with a `session` column, near misses and channels."""

import pytest

from core.errors import SaysoError
from core.evaluation.corpora.files import Zip
from core.evaluation.corpora.manifest import Selection, load_corpus, read_corpus
from core.evaluation.plan import Plan
from core.evaluation.trials import Evaluator
from core.verification.engine import Engine
from tests.evaluation.corpora import spoken_corpus, written, zipped
from tests.harness import audio_bytes


def with_sessions(sessions, **selection):
    rows = [(f"{who}{n}.wav", who, each) for who in "ab" for n, each in enumerate(sessions)]
    manifest = "path,speaker,session,phrase\n" + "".join(f"{','.join(row)},door\n" for row in rows)
    files = {"manifest.csv": manifest.encode()} | {row[0]: b"" for row in rows}
    return read_corpus(Zip(zipped(files)), Selection(**selection))


@pytest.mark.parametrize(
    ("sessions", "sittings", "enrolled"),
    [
        (["day 10", "day 2", "day 2", "day 3"], None, "12"),
        (["day 10", "day 2", "day 2", "day 3"], 2, "123"),
        (["2026-02-01", "2025-12-31"], None, "1"),
        (["1", "1", "1", "1"], None, "012"),
    ],
)
def test_the_first_sessions_enrol_and_the_rest_are_probes(sessions, sittings, enrolled):
    corpus = with_sessions(sessions, sittings=sittings)
    assert "".join(take.name[1] for take in corpus.enrolments[0].takes) == enrolled
    assert len(corpus.probes) == 2 * (len(sessions) - len(enrolled))


@pytest.mark.parametrize(
    ("sessions", "cause"),
    [
        (["01/02/2026", "02/01/2026"], "order is unclear"),
        (["1", ""], "has no session"),
        (["", ""], "session column"),
    ],
)
def test_sessions_without_a_clear_order_are_refused(sessions, cause):
    with pytest.raises(SaysoError, match=cause):
        with_sessions(sessions, sittings=1)


def test_channels_and_near_misses_are_reported(tmp_path):
    files = spoken_corpus() | {f"alice/gate/{n}.wav": audio_bytes("alice-other-words") for n in "1"}
    plan = Plan(
        grid="clean", channel=["gsm,microphone"], near_miss=["door,gate"], enhancer=["none"]
    )
    evaluator = Evaluator(Engine(), load_corpus(written(files, tmp_path), plan.selection))
    results = [each for task in plan.tasks() for each in task.run(evaluator, lambda: None)]
    assert [each.channel for each in results] == [None, "gsm", "microphone"]
    figures = {(r.false_reject_rate, r.false_accept_rate, r.near_miss_accept_rate) for r in results}
    assert figures == {(0, 0, 0)}
