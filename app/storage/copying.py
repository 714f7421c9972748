"""Copies the data from one database to another, for a backup and for its restore."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import Connection, Table, delete, func, select, update

from app.storage import enrolments, speakers, tables
from app.storage.cipher import Cipher
from app.storage.database import keep_writers_out, upsert
from app.storage.paging import batches
from app.storage.schema import metadata

BATCH_ROWS, SEALED_BATCH_ROWS = 2000, 50
# A restore adds to these, and where both sides have a row the live one stays: nothing may undo
# a revocation, an erasure or a lockout, forget a recording, or shorten the audit trail.
MERGED = (
    tables.api_keys,
    tables.erasures,
    tables.speakers,
    tables.fingerprints,
    tables.attempts,
    tables.audit_events,
)

Row = Mapping[Any, Any]


def _backed_up() -> list[Table]:
    return [table for table in metadata.sorted_tables if table.info.get("backup", True)]


def copy_all(source: Connection, target: Connection) -> None:
    for table in _backed_up():
        _copy(source, target, table)


def count_speakers(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(tables.speakers)).scalar_one()


def freeze(live: Connection) -> None:
    """No speaker is enrolled, tried or erased until the transaction ends."""
    keep_writers_out(live, tables.speakers)


def repeat_erasures(live: Connection, backup: Connection) -> None:
    """Erases from a backup whoever, and whichever phrase, has been erased since it was made."""
    erased_at = {
        (row.subject, row.phrase_digest): row.id
        for row in live.execute(select(tables.erasures).order_by(tables.erasures.c.id))
    }
    subjects, keeping = _subjects(backup), set()
    for enrolment in enrolments.list_all(backup):
        subject = subjects[enrolment.speaker_id]
        phrase = speakers.phrase_digest(subject, enrolment.phrase_id)
        if (subject, None) in erased_at or erased_at.get((subject, phrase), "") > enrolment.id:
            enrolments.remove(backup, enrolment.id)
        else:
            keeping.add(enrolment.speaker_id)
    for speaker_id in subjects.keys() - keeping:
        speakers.erase(backup, speaker_id)


def replace_all(
    backup: Connection, backup_cipher: Cipher, live: Connection, cipher: Cipher
) -> None:
    """Puts the backup's data in place of the live data, encrypted with the live key."""
    # Running workers fetch only fingerprints with higher serials than those that they have seen.
    highest = select(func.max(tables.speakers.c.last_fingerprint))
    last_serial = max(side.scalar(highest) or 0 for side in (live, backup))
    # Of people who enrolled after the backup, nothing must stay that no erasure could reach.
    for speaker_id, _ in _subjects(live).items() - _subjects(backup).items():
        speakers.erase(live, speaker_id)

    def reseal(table: Table, row: Row) -> Row:
        return cipher.seal(table, row, backup_cipher.open(table, row)) if "sealed" in row else row

    restored = [table for table in _backed_up() if table is not tables.encryption_keys]
    for table in reversed(restored):
        if table not in MERGED:
            live.execute(delete(table))
    for table in restored:
        _copy(backup, live, table, reseal)
    live.execute(update(tables.speakers).values(reservations={}, last_fingerprint=last_serial))


def _subjects(connection: Connection) -> dict[str, str]:
    rows = connection.execute(select(tables.speakers.c.speaker_id, tables.speakers.c.subject))
    return {row.speaker_id: row.subject for row in rows}


def _copy(
    source: Connection,
    target: Connection,
    table: Table,
    adapt: Callable[[Table, Row], Row] = lambda _, row: row,
) -> None:
    size = SEALED_BATCH_ROWS if "sealed" in table.c else BATCH_ROWS
    for rows in batches(source, table, size):
        adapted = [dict(adapt(table, row)) for row in rows]
        target.execute(upsert(target, table).on_conflict_do_nothing(), adapted)
