"""Attempts as evidence of error rates. Replays, which say nothing of a voice, are left out."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, func, select

from app.storage import history
from app.storage.tables import attempts

_NOT_REPLAYED = attempts.c.reason.is_distinct_from("replay")
_COLUMNS = (
    *("id", "created_at", "speaker_id", "phrase_id", "api_key_id", "model_version", "decision"),
    *("score", "threshold", "false_accept_rate", "snr_db", "bandwidth_hz", "label", "evidence"),
)

type Selection = Sequence[ColumnElement[bool]]


def selection(ranges: Mapping[str, tuple[float | None, float | None]], **filters: Any) -> Selection:
    """`ranges` has a column's lowest value, and the value that it stays below."""
    conditions = [*history.matching(attempts, **filters), _NOT_REPLAYED]
    for name, (low, high) in ranges.items():
        if low is not None:
            conditions.append(attempts.c[name] >= low)
        if high is not None:
            conditions.append(attempts.c[name] < high)
    return conditions


def count(connection: Connection, selection: Selection) -> tuple[int, int]:
    """How many attempts there are, and how many of them have a label."""
    query = select(func.count(), func.count(attempts.c.label)).where(*selection)
    total, labelled = connection.execute(query).one()
    return total, labelled


def newest(
    connection: Connection, selection: Selection, label: str, limit: int
) -> Sequence[RowMapping]:
    query = select(*attempts.c[_COLUMNS]).where(attempts.c.label == label, *selection)
    return connection.execute(query.order_by(attempts.c.id.desc()).limit(limit)).mappings().all()


def of_models(connection: Connection, models_id: str) -> Sequence[RowMapping]:
    """Under any calibration of these models, since the evidence is stored uncalibrated."""
    query = select(*attempts.c["enhancer", "scorer", "speaker_id", "label", "evidence"]).where(
        attempts.c.label.is_not(None),
        attempts.c.model_version.startswith(f"{models_id}-"),
        _NOT_REPLAYED,
    )
    return connection.execute(query.order_by(attempts.c.id)).mappings().all()
