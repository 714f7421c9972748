"""Answers a repeated request with the reply that it got the first time."""

import hashlib
from collections.abc import Sequence
from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import Connection

from app.runtime.context import Context
from app.storage import idempotent_requests
from app.storage.schema import now
from app.usecases.callers import Caller
from app.usecases.voice.claims import Upload
from core.errors import SaysoError


class KeyInUseError(SaysoError):
    """An earlier request had this Idempotency-Key."""


class Retryable:
    """A request with an Idempotency-Key, which binds it to the API key, its fields and audio."""

    def __init__(
        self, context: Context, caller: Caller, key: str, fields: object, uploads: Sequence[Upload]
    ) -> None:
        self._context = context
        audio = [
            (hashlib.sha256(upload.data).digest(), upload.channel, upload.headerless)
            for upload in uploads
        ]
        self._id, self._digest = _digest((caller.id, key)), _digest((key, fields, audio))

    def first_reply[Reply: BaseModel](self, kind: type[Reply]) -> Reply | None:
        with self._context.database.read() as connection:
            row = idempotent_requests.find(connection, self._id)
        if row and row["digest"] != self._digest:
            raise _key_in_use()
        return kind.model_validate_json(row["reply"]) if row else None

    def store(self, connection: Connection, speaker_id: str, reply: BaseModel) -> None:
        """Call it in the transaction of the deed, which it undoes if another request came first."""
        row = {
            "id": self._id,
            "digest": self._digest,
            "speaker_id": speaker_id,
            "reply": reply.model_dump_json(),
            "expires_at": now() + timedelta(seconds=self._context.settings.idempotency_seconds),
        }
        if not idempotent_requests.add(connection, row):
            raise _key_in_use()


def _key_in_use() -> KeyInUseError:
    return KeyInUseError(
        "idempotency_key_reused",
        "This Idempotency-Key was just used with other fields or audio. Use a new one for each "
        "recording, and the same one only to retry.",
    )


def _digest(values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()
