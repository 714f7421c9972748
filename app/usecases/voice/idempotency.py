"""Answers a repeated request with the reply that it got the first time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import Connection, RowMapping

from app.runtime.context import Context
from app.storage import idempotent_requests
from app.storage.schema import now
from app.usecases.callers import Caller
from app.usecases.voice.claims import Upload
from core.errors import SaysoError


@dataclass(frozen=True)
class Earlier:
    attempt_id: str | None
    reply: str | None  # None while the first request runs, or if its worker died


class Retryable:
    """A request with an Idempotency-Key, which binds it to the API key, its fields and audio."""

    def __init__(
        self, context: Context, caller: Caller, key: str, fields: object, uploads: Sequence[Upload]
    ) -> None:
        self._life = timedelta(seconds=context.settings.idempotency_seconds)
        audio = [
            (hashlib.sha256(upload.data).digest(), upload.channel, upload.headerless)
            for upload in uploads
        ]
        self._key = {"id": _digest((caller.id, key)), "digest": _digest((key, fields, audio))}

    def earlier(self, connection: Connection) -> Earlier | None:
        row = idempotent_requests.find(connection, self._key["id"])
        return self._checked(row) if row else None

    def begin(
        self, connection: Connection, speaker_id: str, attempt_id: str | None = None
    ) -> Earlier:
        """The first request that used the key, which may be this one."""
        row = {**self._key, "expires_at": now() + self._life}
        about = {"speaker_id": speaker_id, "attempt_id": attempt_id, "reply": None}
        return self._checked(idempotent_requests.add(connection, row | about))

    def finish(self, connection: Connection, reply: BaseModel) -> None:
        idempotent_requests.answer(
            connection, self._key, reply.model_dump_json(), now() + self._life
        )

    def abandon(self, connection: Connection) -> None:
        idempotent_requests.remove_unanswered(connection, self._key)

    def _checked(self, row: RowMapping) -> Earlier:
        if row["digest"] != self._key["digest"]:
            raise SaysoError(
                "idempotency_key_reused",
                "This Idempotency-Key was just used with other fields or audio. Use a new one for "
                "each recording, and the same one only to retry.",
            )
        return Earlier(row["attempt_id"], row["reply"])


def _digest(values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()
