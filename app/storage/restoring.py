"""Brings a backup's rows into the live database, and undoes nothing that protects someone.

Enrolments and the tables in REPLACED go back to the time of the backup, but never past a
replacement, a dropped take or an erasure. Every other table is merged, so a restore lifts no
suspension or revocation, forgets no recording and shortens no history.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Table, delete, func, insert, or_, select, update

from app.storage import enrolments, evaluation_tables, speakers, tables
from app.storage.cipher import Cipher, Keyring, TamperedError
from app.storage.copying import all_rows, backed_up
from app.storage.damage import EXPENDABLE, DamagedRow
from app.storage.database import keep_writers_out, upsert
from app.storage.fingerprints import ACCEPTED_KEPT
from app.storage.schema import first_id_at, made_at, now

REPLACED = (evaluation_tables.reports, tables.noises, tables.calibrations)

type Row = Mapping[Any, Any]
type Phrase = tuple[str, str]  # a speaker's id, and the phrase's
type Version = tuple[str, int]  # an enrolment's id and revision; the later of two is the greater


@dataclass(frozen=True)
class Outcome:
    speakers: int
    erased: int  # speakers of the backup who have been erased since
    newer: int  # enrolments of the backup that have changed since, and are left out
    later: int  # enrolments that the backup lacks, and that are now gone
    revoked_keys: int
    unknown_since: datetime | None  # set if the database has no record of what followed the backup


def count_speakers(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(tables.speakers)).scalar_one()


def freeze(live: Connection) -> None:
    """No speaker is enrolled, tried or erased until the transaction ends."""
    keep_writers_out(live, tables.speakers)


@dataclass(frozen=True)
class Restore:
    backup: Connection  # to a copy, which this changes
    backup_keys: Keyring
    live: Connection
    cipher: Cipher

    def run(self, damaged: Sequence[DamagedRow], *, keep_keys: bool) -> Outcome:
        unknown_since, backed_up_speakers = self._unknown_since(), count_speakers(self.backup)
        backed_up_versions = _versions(self.backup)
        self._repeat_erasures()
        self._leave_out(damaged)
        newer, later = self._choose_enrolments(backed_up_versions)
        revoked_keys = 0 if keep_keys else self._revoke_unknown_keys()
        self._merge_fingerprints()
        for table in REPLACED:
            self.live.execute(delete(table))
        for table in backed_up():
            if table is not tables.encryption_keys:
                self._merge(table, fill_blanks=unknown_since is not None)
        restored = count_speakers(self.backup)
        erased = backed_up_speakers - restored
        return Outcome(restored, erased, newer, later, revoked_keys, unknown_since)

    def _unknown_since(self) -> datetime | None:
        """A database that has the backup's last audit event has lived through the time since."""
        event_id = tables.audit_events.c.id
        last = self.backup.scalar(select(func.max(event_id))) or first_id_at(now())
        return None if self.live.scalar(select(event_id).where(event_id == last)) else made_at(last)

    def _repeat_erasures(self) -> None:
        """Both ways, since the backup may be newer than the data that it replaces."""
        ours, theirs = _subjects(self.live), _subjects(self.backup)
        noted = {
            note.subject
            for note in _erasures(self.live) | _erasures(self.backup)
            if note.phrase_digest is None
        }
        for speaker_id in ours.keys() & theirs.keys():
            # An id is taken again only after an erasure, even if neither side knows of it.
            older, newer = sorted([ours[speaker_id], theirs[speaker_id]])
            if older != newer and older not in noted:
                speakers.note_erasure(
                    self.live if ours[speaker_id] == newer else self.backup, older
                )
        in_live, in_backup = _erasures(self.live), _erasures(self.backup)
        _apply_erasures(self.backup, in_live - in_backup)
        _apply_erasures(self.live, in_backup - in_live)

    def _leave_out(self, damaged: Iterable[DamagedRow]) -> None:
        """An enrolment is restored with all its takes, or not at all."""
        for row in damaged:
            row.delete(self.backup)
            if row.table not in EXPENDABLE and "enrolment_id" in row.key:
                enrolments.remove(self.backup, row.key["enrolment_id"])

    def _choose_enrolments(self, backed_up_versions: dict[Phrase, Version]) -> tuple[int, int]:
        """Leaves each phrase on one side only; its takes and parts follow by their foreign keys."""
        ours, theirs = _versions(self.live), _versions(self.backup)
        rolled_back = _versions(self.live, tables.rolled_back_enrolments)
        outdated = {
            phrase
            for phrase, version in theirs.items()
            if version < max(ours.get(phrase, version), rolled_back.get(phrase, version))
        }
        for phrase in outdated:
            enrolments.remove(self.backup, theirs.pop(phrase)[0])
        later = 0
        for phrase, version in ours.items():
            if phrase not in backed_up_versions:
                note = upsert(self.live, tables.rolled_back_enrolments).values((*phrase, *version))
                self.live.execute(note.on_conflict_do_nothing())
                later += 1
            elif phrase not in theirs and version >= backed_up_versions[phrase]:
                continue
            enrolments.remove(self.live, version[0])
        return len(outdated), later

    def _revoke_unknown_keys(self) -> int:
        keys = tables.api_keys
        valid = select(keys.c.id).where(
            keys.c.revoked_at.is_(None), or_(keys.c.expires_at.is_(None), keys.c.expires_at > now())
        )
        unknown = set(self.backup.scalars(valid)) - set(self.live.scalars(select(keys.c.id)))
        for key_id in unknown:
            self.backup.execute(update(keys).filter_by(id=key_id).values(revoked_at=now()))
        return len(unknown)

    def _merge_fingerprints(self) -> None:
        """Of speakers on both sides, where one serial number may stand for two recordings."""
        for speaker_id in _subjects(self.live).keys() & _subjects(self.backup).keys():
            self._append_fingerprints(speaker_id)
            self.backup.execute(delete(tables.fingerprints).filter_by(speaker_id=speaker_id))

    def _append_fingerprints(self, speaker_id: str) -> None:
        """Above the live serials, since running workers fetch none below those they know."""
        table = tables.fingerprints
        own = select(table).filter_by(speaker_id=speaker_id).order_by(table.c.serial)
        known, accepted = set(), []
        for row in self.live.execute(own).mappings().all():
            try:
                known.add(self.cipher.open(table, row))
                accepted += [] if row["enrolled"] else [row["serial"]]
            except TamperedError:
                DamagedRow.of(table, row).delete(self.live)
        pushed_out_below = accepted[0] if len(accepted) >= ACCEPTED_KEPT else 0
        last = select(tables.speakers.c.last_fingerprint).filter_by(speaker_id=speaker_id)
        serial = self.live.execute(last).scalar_one()
        for row in self.backup.execute(own).mappings().all():
            fingerprint = self.backup_keys.open(table, row)
            if fingerprint not in known and (row["enrolled"] or row["serial"] >= pushed_out_below):
                serial = max(serial + 1, row["serial"])  # its own if free: added takes name it
                sealed = self.cipher.current.seal(table, {**row, "serial": serial}, fingerprint)
                self.live.execute(insert(table), sealed)
                speakers.change(self.live, speaker_id, last_fingerprint=serial)

    def _merge(self, table: Table, *, fill_blanks: bool) -> None:
        """A live row stays. If the backup may be the newer, it adds what that row lacks."""
        statement = upsert(self.live, table)
        blanks = {
            column.name: func.coalesce(column, statement.excluded[column.name])
            for column in table.c
            if column.nullable and fill_blanks
        }
        merge = (
            statement.on_conflict_do_update(index_elements=table.primary_key, set_=blanks)
            if blanks
            else statement.on_conflict_do_nothing()
        )
        for rows in all_rows(self.backup, table):
            self.live.execute(merge, [self._resealed(table, row) for row in rows])

    def _resealed(self, table: Table, row: Row) -> Row:
        if "sealed" not in row:
            return row
        return self.cipher.current.seal(table, row, self.backup_keys.open(table, row))


def _subjects(connection: Connection) -> dict[str, str]:
    rows = connection.execute(select(tables.speakers.c.speaker_id, tables.speakers.c.subject))
    return {row.speaker_id: row.subject for row in rows}


def _versions(connection: Connection, table: Table = tables.enrolments) -> dict[Phrase, Version]:
    """Each phrase's latest."""
    rows = connection.execute(select(*table.c["speaker_id", "phrase_id", "id", "revision"]))
    return {(row.speaker_id, row.phrase_id): (row.id, row.revision) for row in sorted(rows)}


def _erasures(connection: Connection) -> set[Any]:
    return set(connection.execute(select(tables.erasures)))


def _apply_erasures(connection: Connection, notes: set[Any]) -> None:
    """Each note covers what was made before it, and ids sort by time."""
    latest = {(note.subject, note.phrase_digest): note.id for note in sorted(notes)}
    subjects = _subjects(connection)
    for (speaker_id, phrase_id), (enrolment_id, _) in _versions(connection).items():
        for name in (subjects[speaker_id], speakers.id_digest(speaker_id)):
            if latest.get((name, speakers.phrase_digest(name, phrase_id)), "") > enrolment_id:
                enrolments.remove(connection, enrolment_id)
    for speaker_id, subject in subjects.items():
        asked_at = latest.get((speakers.id_digest(speaker_id), None), "")
        if (subject, None) in latest or asked_at > subject:
            speakers.erase(connection, speaker_id)
