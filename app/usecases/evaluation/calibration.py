"""`sayso calibrate`: fusion and thresholds from a site's own evidence, for every replica."""

from collections.abc import Callable
from pathlib import Path

from app.runtime.context import Context
from app.storage import labelled, site_models
from app.usecases import audit
from app.usecases.callers import COMMAND_LINE
from core.calibration.detectors import LabelledEvidence
from core.evaluation.corpora.manifest import load_corpus
from core.training.calibrate import calibrate_on_attempts, calibrate_on_corpus
from core.verification.engine import Engine
from core.verification.methods import Method


def from_corpus(
    context: Context, path: Path, split: str | None, progress: Callable[[int, int], None]
) -> str:
    """Gives the new model version. `progress` is given the probes just scored, and their total."""
    settings, corpus = context.settings, load_corpus(path, split=split, tuning=True)
    calibration = calibrate_on_corpus(
        settings.models, settings.encoder, corpus, lambda: progress(1, len(corpus.probes))
    )
    return _put_in_force(context, calibration, "from a corpus")


def from_attempts(context: Context) -> str:
    settings, models_id = context.settings, context.engines.models_id
    with context.database.read() as connection:
        rows = labelled.of_models(connection, models_id)
        in_force = site_models.calibration(connection, models_id)
    attempts = [
        LabelledEvidence(
            method=Method(row["enhancer"], row["scorer"]),
            genuine=row["label"] == "genuine",
            speaker=row["speaker_id"] or "",  # who an impostor was is not known
            claimed=row["speaker_id"] or "",
            evidence=row["evidence"],
        )
        for row in rows
    ]
    calibration = calibrate_on_attempts(settings.models, settings.encoder, attempts, in_force)
    return _put_in_force(context, calibration, "from labelled attempts")


def reset(context: Context) -> str:
    return _put_in_force(context, None, "reset")


def _put_in_force(context: Context, calibration: str | None, how: str) -> str:
    settings = context.settings
    # Built first: a calibration that cannot support the configured rate would stop every replica.
    engine = Engine(
        settings.models,
        encoder=settings.encoder,
        false_accept_rate=settings.false_accept_rate,
        calibration=calibration,
    )
    with context.database.write() as connection:
        if calibration is None:
            site_models.delete_calibration(connection, engine.models_id)
        else:
            site_models.store_calibration(connection, engine.models_id, calibration)
        audit.record(connection, COMMAND_LINE, "calibrate", detail=f"{engine.model_version} {how}")
    return engine.model_version
