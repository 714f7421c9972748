"""A backup is one SQLite file, whichever database it is of, and restores to either."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from app.runtime.context import Context, open_context
from app.runtime.installation import Create, configured_keys, read_keys
from app.settings import Settings
from app.storage import backup_files, copying, restoring
from app.storage.cipher import Keyring, key_ids
from app.storage.damage import undecryptable
from app.usecases import audit
from app.usecases.admin.keys import create_first_key
from app.usecases.callers import Caller
from core.errors import SaysoError


@dataclass(frozen=True)
class Backup:
    speakers: int
    key_ids: list[str]  # two during a rotation
    damaged: list[str]


@dataclass(frozen=True)
class Restored:
    outcome: restoring.Outcome
    damaged: list[str]
    admin_key_file: Path | None  # if a new one was written


def back_up(context: Context, caller: Caller, file: Path) -> Backup:
    """A row that cannot be decrypted is copied as it is, and named."""
    if file.exists():
        raise SaysoError("file_exists", f"{file} exists. Name a new file.")
    if not file.parent.is_dir():
        raise SaysoError("no_such_folder", f"There is no folder {file.parent}. Make it first.")
    with context.database.write() as connection:
        audit.record(connection, caller, "backup")
    with backup_files.writing(file) as backup:
        with context.database.snapshot() as source:
            context.cipher.refresh(source)
            if context.database.is_sqlite and (fault := backup_files.structural_fault(source)):
                raise SaysoError(
                    "damaged_database",
                    f"{context.database.file} is damaged: {fault}. No backup was written. "
                    "Try SQLite's REINDEX, or move the file away and restore the last backup.",
                )
            copying.copy_all(source, backup)
        damaged = [*map(str, undecryptable(backup, context.cipher.keyring))]
        return Backup(restoring.count_speakers(backup), key_ids(backup), damaged)


def restore(
    settings: Settings,
    caller: Caller,
    file: Path,
    key_file: Path | None = None,
    *,
    replace: bool = False,
    keep_keys: bool = False,
) -> Restored:
    """Checks the backup before it makes or changes anything, then works in one transaction."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with backup_files.reading(file, settings.data_dir) as backup:
        keyring = _keys_of(backup, settings, key_file)
        damaged = list(undecryptable(backup, keyring))
        with open_context(settings, Create.ALWAYS) as context:
            with context.database.read() as live:
                is_new = not restoring.count_speakers(live)
            has_new_key = is_new and not keep_keys and create_first_key(context) is not None
            with context.database.alone() as live:
                context.cipher.refresh(live)
                restoring.freeze(live)
                _allow_replacing(live, backup, replace=replace)
                job = restoring.Restore(backup, keyring, live, context.cipher)
                outcome = job.run(damaged, keep_keys=keep_keys)
                audit.record(live, caller, "restore")
            context.forget_deleted()
    return Restored(outcome, [*map(str, damaged)], settings.admin_key_file if has_new_key else None)


def _keys_of(backup: Connection, settings: Settings, key_file: Path | None) -> Keyring:
    keyring = Keyring().add(configured_keys(settings)).add(read_keys(key_file) if key_file else [])
    if missing := [each for each in key_ids(backup) if each not in keyring]:
        raise SaysoError(
            "wrong_encryption_key",
            f"This backup needs the encryption key whose id is {missing[0]}. Give a file that "
            "holds it with --key-file; for two keys, put each on a line.",
        )
    return keyring


def _allow_replacing(live: Connection, backup: Connection, *, replace: bool) -> None:
    count = restoring.count_speakers(live)
    if count and not restoring.count_speakers(backup):
        raise SaysoError(
            "empty_backup",
            f"The backup has no speakers, and the database has {count}. Nothing has changed. "
            "If you do want it, restore it into a new database.",
        )
    if count and not replace:
        raise SaysoError(
            "database_in_use",
            f"The database has {count} speakers, and enrolments made since the backup would be "
            "lost. Back it up, then add --replace.",
        )
