"""`sayso calibrate`: fusion and thresholds from a site's own evidence, for every replica."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from app.runtime.context import Context
from app.storage import labelled, site_models
from app.usecases import audit
from app.usecases.callers import COMMAND_LINE
from core.calibration.calibration import Calibration
from core.calibration.evidence import Evidence
from core.evaluation.corpora.manifest import Selection, load_corpus
from core.training import calibrate
from core.verification.methods import Method


def from_corpus(
    context: Context,
    path: Path,
    split: str | None,
    methods: Sequence[Method],
    progress: Callable[[int, int], None],
) -> str:
    """Gives the new model version. `progress` is given the probes just scored, and their total.

    With `methods`, only they are fitted, and all else stays as it is in force.
    """
    models, corpus = context.engines.models, load_corpus(path, Selection(split, tuning=True))
    advance = partial(progress, 1, len(corpus.probes))
    if methods:
        in_force = context.engines.current.calibration
        observations = calibrate.gather(models, corpus, methods, advance, wrong_phrase=False)
        calibration = in_force.with_pairs(calibrate.fit_pairs(models, observations, methods))
    else:
        calibration = calibrate.calibrate_on_corpus(models, corpus, advance)
    return _put_in_force(context, calibration, "from a corpus")


def from_attempts(context: Context) -> str:
    engine = context.engines.current
    with context.database.read() as connection:
        rows = labelled.of_models(connection, engine.models.id)
    attempts = [
        calibrate.LabelledAttempt(
            method=Method(row["enhancer"], row["scorer"]),
            claimed=row["speaker_id"] or "",
            genuine=row["label"] == "genuine",
            evidence=Evidence.model_validate(row["evidence"]),
        )
        for row in rows
    ]
    calibration = calibrate.calibrate_on_attempts(engine.calibration, attempts)
    return _put_in_force(context, calibration, "from labelled attempts")


def reset(context: Context) -> str:
    return _put_in_force(context, None, "reset")


def _put_in_force(context: Context, calibration: Calibration | None, how: str) -> str:
    # Built first: a calibration that cannot support the configured rate would stop every replica.
    engine = context.engines.with_calibration(calibration)
    with context.database.write() as connection:
        if calibration is None:
            site_models.delete_calibrations(connection)
        else:
            site_models.store_calibration(
                connection, engine.models.id, calibration.model_dump_json()
            )
        audit.record(connection, COMMAND_LINE, "calibrate", detail=f"{engine.model_version} {how}")
    return engine.model_version
