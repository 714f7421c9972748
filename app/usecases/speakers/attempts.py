"""The record of login attempts, and an admin's labels on it."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, RowMapping

from app.errors import NotFoundError
from app.runtime.context import Context
from app.schemas.attempts import (
    Attempt,
    AttemptDetail,
    AttemptFilter,
    AttemptQuery,
    Count,
    Counts,
    FullAttempt,
    Label,
    Quality,
)
from app.schemas.paging import Page
from app.storage import history
from app.storage.tables import attempts
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.voice import learning
from app.usecases.voice.claims import Claim


def from_row[Kind: Attempt](kind: type[Kind], row: Mapping[Any, Any]) -> Kind:
    quality = {name: row[name] for name in Quality.model_fields}
    renamed = {"attempt_id": row["id"], "key_id": row["api_key_id"]}
    return kind.model_validate({**row, **renamed, "quality": quality})


def store(connection: Connection, attempt: FullAttempt) -> None:
    columns = attempt.model_dump(exclude={"attempt_id", "key_id", "quality"})
    renamed = {"id": attempt.attempt_id, "api_key_id": attempt.key_id}
    history.add_attempt(connection, columns | renamed | attempt.quality.model_dump())


def list_attempts(context: Context, query: AttemptQuery) -> Page[Attempt]:
    with context.database.read() as connection:
        rows, cursor = history.page(connection, attempts, **_as_columns(query))
    return Page(items=[from_row(Attempt, row) for row in rows], next_cursor=cursor)


def count_attempts(context: Context, query: AttemptFilter) -> Counts:
    with context.database.read(patient=True) as connection:
        rows = history.count_outcomes(connection, **_as_columns(query))
    counts = [Count.model_validate(row) for row in rows]
    return Counts(attempts=sum(count.attempts for count in counts), by_outcome=counts)


def get_attempt(context: Context, attempt_id: str) -> AttemptDetail:
    with context.database.read() as connection:
        return from_row(AttemptDetail, _existing(history.find_attempt(connection, attempt_id)))


def set_label(context: Context, caller: Caller, attempt_id: str, label: Label | None) -> Attempt:
    with context.database.write() as connection:
        row = _existing(history.find_attempt(connection, attempt_id))
        dropped = False
        # Before the label, to lock the speaker before the attempt, as an erasure does.
        if label == "impostor" and row["speaker_id"]:
            claim = Claim(row["speaker_id"], row["phrase_id"])
            dropped = learning.drop_learnt_from(connection, caller, claim, attempt_id)
        row = _existing(history.set_label(connection, attempt_id, label))
        audit.record(connection, caller, "label", detail=f"{attempt_id} {label or 'none'}")
    if dropped:
        context.forget_deleted()
    return from_row(Attempt, row)


def _as_columns(query: AttemptFilter) -> dict[str, Any]:
    filters = query.filters()
    if query.key_id:
        filters["api_key_id"] = filters.pop("key_id")
    if query.label == "unlabelled":
        filters["label"] = None
    return filters


def _existing(row: RowMapping | None) -> RowMapping:
    if row is None:
        detail = "No attempt has this id. GET /admin/attempts lists them."
        raise NotFoundError("unknown_attempt", detail)
    return row
