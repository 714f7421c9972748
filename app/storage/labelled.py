"""Attempts as evidence of error rates. Replays, which say nothing of a voice, are left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, RowMapping, func, select

from app.storage.schema import first_id_at
from app.storage.tables import attempts

_NOT_REPLAYED = attempts.c.reason.is_distinct_from("replay")
_COLUMNS = ("id", "created_at", "speaker_id", "decision", "score", "snr_db", "label", "evidence")


@dataclass(frozen=True)
class Selection:
    enhancer: str
    scorer: str
    model_version: str
    noise: str | None
    since: datetime | None
    until: datetime | None
    min_snr: float | None
    max_snr: float | None

    def conditions(self) -> list[ColumnElement[bool]]:
        column = attempts.c
        conditions = [
            column.model_version == self.model_version,
            column.enhancer == self.enhancer,
            column.scorer == self.scorer,
            _NOT_REPLAYED,
        ]
        if self.noise:
            conditions.append(column.noise == self.noise)
        if self.since:
            conditions.append(column.id >= first_id_at(self.since))
        if self.until:
            conditions.append(column.id < first_id_at(self.until))
        if self.min_snr is not None:
            conditions.append(column.snr_db >= self.min_snr)
        if self.max_snr is not None:
            conditions.append(column.snr_db < self.max_snr)
        return conditions


def count(connection: Connection, selection: Selection) -> tuple[int, int]:
    """How many attempts there are, and how many of them have a label."""
    query = select(func.count(), func.count(attempts.c.label)).where(*selection.conditions())
    total, labelled = connection.execute(query).one()
    return total, labelled


def newest(
    connection: Connection, selection: Selection, label: str, limit: int
) -> Sequence[RowMapping]:
    query = select(*attempts.c[_COLUMNS]).where(attempts.c.label == label, *selection.conditions())
    return connection.execute(query.order_by(attempts.c.id.desc()).limit(limit)).mappings().all()


def of_models(connection: Connection, models_id: str) -> Sequence[RowMapping]:
    """Under any calibration of these models, since the evidence is stored uncalibrated."""
    query = select(*attempts.c["enhancer", "scorer", "speaker_id", "label", "evidence"]).where(
        attempts.c.label.is_not(None),
        attempts.c.model_version.startswith(f"{models_id}-"),
        _NOT_REPLAYED,
    )
    return connection.execute(query.order_by(attempts.c.id)).mappings().all()
