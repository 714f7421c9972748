"""Changes the encryption key while the service runs. It can be cut off and run again."""

import time
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from app.runtime.context import REFRESH_SECONDS, Context
from app.runtime.installation import new_key
from app.storage import encryption_keys, processes
from app.storage.cipher import Key, key_ids
from app.storage.private_files import write_secret
from app.usecases import audit
from app.usecases.callers import Caller
from core.errors import SaysoError

HAND_OVER_SECONDS = 3 * REFRESH_SECONDS  # for every running process to learn the new key


@dataclass(frozen=True)
class Rotation:
    old_id: str
    new_id: str
    rows: int
    damaged: list[str]
    retired_file: Path | None  # of the old key, if Sayso keeps its key in a file


def rotate(context: Context, caller: Caller, *, hand_over: bool) -> Rotation:
    settings, database, cipher = context.settings, context.database, context.cipher
    with database.alone() as connection:
        cipher.refresh(connection)
        if len(key_ids(connection)) == 1:
            _begin(context, connection, caller, hand_over=hand_over)
        new_id, old_id = key_ids(connection)
    context.refresh()
    time.sleep(HAND_OVER_SECONDS)

    tally = encryption_keys.Resealed()
    encryption_keys.reseal(database, cipher, tally)
    while not encryption_keys.end_rotation(database):  # a slow request stored a row meanwhile
        time.sleep(REFRESH_SECONDS)
        encryption_keys.reseal(database, cipher, tally)
    context.forget_deleted()
    retired_file = None
    if not settings.encryption_key:
        write_secret(settings.encryption_key_file, cipher.keyring[new_id].secret)
        retired_file = _retired_file(context, old_id)
    return Rotation(old_id, new_id, tally.rows, [*map(str, tally.damaged)], retired_file)


def _begin(context: Context, connection: Connection, caller: Caller, *, hand_over: bool) -> None:
    old, new = context.cipher.current, _successor(context)
    if not context.settings.encryption_key:
        # Before the commit, so that a crash at any point leaves a file that opens the data.
        write_secret(_retired_file(context, old.id), old.secret)
        write_secret(context.settings.encryption_key_file, f"{new.secret}\n{old.secret}")
    context.cipher.keyring.add([new])
    encryption_keys.make_current(connection, new)
    if hand_over:
        processes.hand_over(connection, context.cipher, [new, old])
    audit.record(connection, caller, "rotate_key", detail=f"{old.id} to {new.id}")


def _successor(context: Context) -> Key:
    given = context.settings.new_encryption_key
    if given is None and context.settings.encryption_key:
        raise SaysoError(
            "missing_encryption_key",
            "Set SAYSO_NEW_ENCRYPTION_KEY too. Make it with `openssl rand -base64 32`, and put a "
            "copy in a safe place first.",
        )
    key = Key(given.get_secret_value()) if given else new_key()
    if key.id == context.cipher.current.id:
        detail = "The data is encrypted with SAYSO_NEW_ENCRYPTION_KEY already. Nothing changed."
        raise SaysoError("same_encryption_key", detail)
    return key


def _retired_file(context: Context, key_id: str) -> Path:
    return context.settings.data_dir / f"encryption-{key_id}.key"
