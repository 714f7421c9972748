"""Enrolments, with their audio and the voiceprint parts derived from it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    Table,
    and_,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from app.storage.cipher import Cipher
from app.storage.database import upsert
from app.storage.packing import pack, unpack
from app.storage.tables import enrolments, takes, voiceprint_parts
from core.units import Arrays


@dataclass(frozen=True)
class Enrolment:
    id: str
    speaker_id: str
    phrase_id: str
    revision: int = 0  # rises whenever takes are added or dropped

    @property
    def key(self) -> dict[str, str]:
        """How the rows that belong to it name it."""
        return {"speaker_id": self.speaker_id, "phrase_id": self.phrase_id, "enrolment_id": self.id}


def _belongs(table: Table) -> ColumnElement[bool]:
    names = ("speaker_id", "phrase_id", "enrolment_id")
    return and_(*(table.c[name] == bindparam(name) for name in names))


_ALL = select(*enrolments.c["id", "speaker_id", "phrase_id", "revision"])
_ONE = _ALL.filter_by(speaker_id=bindparam("speaker_id"), phrase_id=bindparam("phrase_id"))
_TAKES = select(takes).where(_belongs(takes)).order_by(takes.c.position)
_PARTS = (
    select(voiceprint_parts)
    .where(
        _belongs(voiceprint_parts), voiceprint_parts.c.part.in_(bindparam("parts", expanding=True))
    )
    .execution_options(binary=True)
)


def find(connection: Connection, speaker_id: str, phrase_id: str) -> Enrolment | None:
    row = connection.execute(_ONE, {"speaker_id": speaker_id, "phrase_id": phrase_id}).first()
    return Enrolment(*row) if row else None


def lacking(connection: Connection, parts: Collection[str]) -> list[Enrolment]:
    """The enrolments for which any of `parts` is not stored."""
    stored = (
        select(func.count())
        .select_from(voiceprint_parts)
        .where(
            voiceprint_parts.c.speaker_id == enrolments.c.speaker_id,
            voiceprint_parts.c.phrase_id == enrolments.c.phrase_id,
            voiceprint_parts.c.part.in_(list(parts)),
        )
    )
    query = _ALL.where(stored.scalar_subquery() < len(parts))
    return [Enrolment(*row) for row in connection.execute(query)]


def with_ids(connection: Connection, ids: Sequence[str]) -> set[Enrolment]:
    return {Enrolment(*row) for row in connection.execute(_ALL.where(enrolments.c.id.in_(ids)))}


def of_speakers(connection: Connection, speaker_ids: Sequence[str]) -> Sequence[RowMapping]:
    query = select(enrolments).where(enrolments.c.speaker_id.in_(speaker_ids))
    return connection.execute(query.order_by(enrolments.c.phrase_id)).mappings().all()


def add(
    connection: Connection,
    cipher: Cipher,
    enrolment: Enrolment,
    details: Mapping[str, Any],
    audio: Sequence[bytes],
) -> None:
    connection.execute(insert(enrolments), {**vars(enrolment), **details})
    rows = [
        cipher.seal(takes, {**enrolment.key, "position": position}, flac)
        for position, flac in enumerate(audio)
    ]
    connection.execute(insert(takes), rows)


def remove(connection: Connection, enrolment_id: str) -> None:
    connection.execute(delete(enrolments).where(enrolments.c.id == enrolment_id))


def hold(connection: Connection, enrolment: Enrolment) -> bool:
    """Keeps it as it is until the transaction ends. False if it is gone, or has other takes."""
    query = _ALL.filter_by(id=enrolment.id, revision=enrolment.revision)
    return connection.execute(query.with_for_update(read=True)).first() is not None


def load_audio(connection: Connection, cipher: Cipher, enrolment: Enrolment) -> list[bytes]:
    rows = connection.execute(_TAKES, enrolment.key).mappings().all()
    return [cipher.open(takes, row) for row in rows]


def load_parts(
    connection: Connection, cipher: Cipher, enrolment: Enrolment, parts: Collection[str]
) -> dict[str, Arrays]:
    rows = connection.execute(_PARTS, {**enrolment.key, "parts": list(parts)}).mappings().all()
    return {row["part"]: unpack(cipher.open(voiceprint_parts, row)) for row in rows}


def save_parts(
    connection: Connection, cipher: Cipher, enrolment: Enrolment, parts: Mapping[str, Arrays]
) -> None:
    """A part that another worker has stored meanwhile stays as it is."""
    rows = [
        cipher.seal(voiceprint_parts, {**enrolment.key, "part": part}, pack(arrays))
        for part, arrays in parts.items()
    ]
    connection.execute(upsert(connection, voiceprint_parts).on_conflict_do_nothing(), rows)


def part_names(connection: Connection, enrolment: Enrolment) -> list[str]:
    query = select(voiceprint_parts.c.part).where(_belongs(voiceprint_parts))
    return list(connection.scalars(query, enrolment.key))


def with_other_parts(connection: Connection, parts: Collection[str]) -> list[Enrolment]:
    """The enrolments for which anything but `parts` is stored."""
    columns = voiceprint_parts.c
    owners = select(columns.enrolment_id).where(columns.part.not_in(list(parts)))
    return [Enrolment(*row) for row in connection.execute(_ALL.where(enrolments.c.id.in_(owners)))]


def keep_only_parts(connection: Connection, enrolment: Enrolment, parts: Collection[str]) -> None:
    others = _belongs(voiceprint_parts) & voiceprint_parts.c.part.not_in(list(parts))
    connection.execute(delete(voiceprint_parts).where(others), enrolment.key)


def set_model_version(connection: Connection, enrolment: Enrolment, version: str) -> None:
    change = update(enrolments).where(enrolments.c.id == enrolment.id)
    connection.execute(change.values(model_version=version))
