"""Begins a report, and writes and finds the one that ships with a set of models."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from core.evaluation.corpora.corpus import Corpus
from core.evaluation.plan import Plan
from core.evaluation.reports.report import Report, Source
from core.evaluation.trials import Evaluator
from core.verification.engine import Engine

BUNDLED_ID = "bundled"
BUNDLED_FILE = "report.json"
BUNDLED_IMPOSTORS = 8  # a probe


def empty_report(
    engine: Engine,
    corpus: Corpus,
    *,
    report_id: str,
    name: str,
    source: Source,
    notes: list[str],
    seed: int = 0,
    impostors: int | None = None,
) -> Report:
    """All that is known before the first trial; `with_results` completes it."""
    if impostors:
        notes = [*notes, f"Each probe was tried against at most {impostors} others' voiceprints."]
    return Report(
        id=report_id,
        name=name,
        source=source,
        bundled=source == "bundled",
        created_at=datetime.now(UTC),
        model_version=engine.model_version,
        false_accept_rate=engine.false_accept_rate,
        speakers=len({probe.speaker for probe in corpus.probes}),
        seed=seed,
        impostors_per_probe=impostors,
        notes=notes,
    )


def bundled_report(engine: Engine, corpus: Corpus, advance: Callable[[], None]) -> Report:
    """The default method on the standard grid. `advance` is called for each probe and condition."""
    note = (
        "This report ships with the models. It was measured on their test corpus, where each "
        "speaker used one device in one sitting, and not on your speakers: expect more errors."
    )
    report = empty_report(
        engine,
        corpus,
        report_id=BUNDLED_ID,
        name="The bundled models on their test corpus",
        source="bundled",
        notes=[note],
        impostors=BUNDLED_IMPOSTORS,
    )
    evaluator = Evaluator(engine, corpus, impostors=BUNDLED_IMPOSTORS)
    return report.with_results(
        [each for task in Plan().tasks() for each in task.run(evaluator, advance)]
    )


def read_bundled_report(models: Path) -> Report | None:
    path = models / BUNDLED_FILE
    return Report.model_validate_json(path.read_bytes()) if path.is_file() else None
