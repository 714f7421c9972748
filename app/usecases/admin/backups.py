"""A backup is one SQLite file, whichever database it is of, and restores to either."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from app.errors import UnavailableError
from app.runtime.context import Context, read_keys
from app.storage import copying, encryption_keys
from app.storage.cipher import Cipher, TamperedError
from app.storage.database import Database
from app.storage.migrate import is_migrated, migrate
from app.storage.private_files import private_draft
from app.usecases import audit
from app.usecases.callers import Caller
from core.errors import SaysoError


@dataclass(frozen=True)
class Restored:
    speakers: int
    erased: int  # since the backup, and so left out


def back_up(context: Context, caller: Caller, file: Path) -> str:
    """Gives the id of the encryption key that the backup needs."""
    if file.exists():
        raise SaysoError("file_exists", f"{file} exists. Name a new file.")
    if not file.parent.is_dir():
        raise SaysoError("no_such_folder", f"There is no folder {file.parent}. Make it first.")
    with context.database.write() as connection:
        audit.record(connection, caller, "backup")
    with (
        private_draft(file) as draft,
        closing(Database.in_file(draft)) as backup,
        context.database.snapshot() as source,
        backup.write() as target,
    ):
        migrate(target)
        copying.copy_all(source, target)
        return encryption_keys.key_ids(target)[0]


def restore(
    context: Context, caller: Caller, file: Path, key_file: Path | None, *, replace: bool
) -> Restored:
    """All or nothing, in one transaction."""
    with _opened_copy(context, file) as database, database.write() as backup:
        if not is_migrated(backup):
            raise _not_a_backup(file)
        migrate(backup)
        backup_cipher = _cipher_of(context, database, backup, key_file)
        with context.database.write() as live:
            copying.freeze(live)
            if not replace and (count := copying.count_speakers(live)):
                raise SaysoError(
                    "database_in_use",
                    f"The database has {count} speakers, and those enrolled since the backup "
                    "would be lost. Back it up, then add --replace.",
                )
            backed_up = copying.count_speakers(backup)
            copying.repeat_erasures(live, backup)
            copying.replace_all(backup, backup_cipher, live, context.cipher)
            audit.record(live, caller, "restore")
            restored = copying.count_speakers(live)
    context.forget_deleted()
    return Restored(restored, backed_up - restored)


@contextmanager
def _opened_copy(context: Context, file: Path) -> Iterator[Database]:
    """A copy, since an older backup has to be migrated, and erasures repeated on it."""
    context.settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=context.settings.data_dir, prefix=".restore-") as folder:
        copy = Path(shutil.copyfile(file, Path(folder, "backup.db")))
        try:
            with closing(Database.in_file(copy)) as database:
                yield database
        except (DatabaseError, TamperedError) as error:
            raise _not_a_backup(file) from error


def _cipher_of(
    context: Context, database: Database, backup: Connection, key_file: Path | None
) -> Cipher:
    cipher = Cipher(database, [context.cipher.current, *(read_keys(key_file) if key_file else [])])
    try:
        cipher.refresh(backup)
    except UnavailableError:
        raise SaysoError(
            "wrong_encryption_key",
            f"This backup needs the encryption key whose id is {encryption_keys.key_ids(backup)[0]}"
            ". Give a file that holds it with --key-file.",
        ) from None
    return cipher


def _not_a_backup(file: Path) -> SaysoError:
    detail = f"{file} is damaged, or is not from `sayso backup`. Nothing was restored."
    return SaysoError("bad_backup", detail)
