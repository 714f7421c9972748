"""AES-256-GCM for stored rows, each bound to its table and primary key."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from sqlalchemy import Connection, Table, select

from app.errors import UnavailableError
from app.storage.database import Database
from app.storage.tables import encryption_keys

NONCE_BYTES = 12
STALE_SECONDS = 2.5  # less than the shortest rotation


class TamperedError(Exception):
    """A stored row is damaged, or was moved from another row."""


class Key:
    """An encryption key. Its `id` names it without giving it away."""

    def __init__(self, secret: str) -> None:
        self.secret = secret
        material = HKDF(SHA256(), 40, salt=None, info=b"sayso rows").derive(secret.encode())
        self.aead = AESGCM(material[:32])
        self.id = material[32:].hex()

    def seal(self, table: Table, row: Mapping[Any, Any], data: bytes) -> dict[str, Any]:
        """The row to store: `row`, which holds the primary key, with `data` encrypted in it."""
        nonce = os.urandom(NONCE_BYTES)
        sealed = nonce + self.aead.encrypt(nonce, data, _identity(table, row))
        return {**row, "key_id": self.id, "sealed": sealed}


class Keyring(dict[str, Key]):
    """Keys by their ids."""

    def add(self, keys: Iterable[Key]) -> Keyring:
        self.update({key.id: key for key in keys})
        return self

    def open(self, table: Table, row: Mapping[Any, Any]) -> bytes:
        try:
            view, aead = memoryview(row["sealed"]), self[row["key_id"]].aead
            return aead.decrypt(view[:NONCE_BYTES], view[NONCE_BYTES:], _identity(table, row))
        except InvalidTag, KeyError, TypeError, ValueError:
            raise TamperedError(f"A row of {table.name} fails its integrity check.") from None


def _identity(table: Table, row: Mapping[Any, Any]) -> bytes:
    values = [str(row[column.name]) for column in table.primary_key]
    return "\0".join([table.name, *values]).encode()  # no stored text holds a NUL


def key_ids(connection: Connection) -> list[str]:
    """The current key's id, then the old one's if a rotation is unfinished."""
    newest_first = select(encryption_keys.c.id).order_by(encryption_keys.c.current.desc())
    return list(connection.scalars(newest_first))


class Cipher:
    """The keys in force: one, or two while a rotation lasts."""

    def __init__(
        self, database: Database, keys: Sequence[Key], receive: Callable[[Connection], list[Key]]
    ) -> None:
        """`receive` gives the keys that a rotation has handed to this process."""
        self._database = database
        self._receive = receive
        self._refreshed_at = float("-inf")
        self.keyring = Keyring().add(keys)
        self.in_force = list(keys)

    @property
    def current(self) -> Key:
        return self.in_force[0]

    def seal(self, table: Table, row: Mapping[Any, Any], data: bytes) -> dict[str, Any]:
        if time.monotonic() - self._refreshed_at > STALE_SECONDS:  # as after a pause
            self._catch_up()
        return self.current.seal(table, row, data)

    def open(self, table: Table, row: Mapping[Any, Any]) -> bytes:
        if row["key_id"] not in self.keyring:
            self._catch_up()
        return self.keyring.open(table, row)

    def refresh(self, connection: Connection) -> None:
        """Follows a rotation. Raises unless this process holds every key that the data needs."""
        asked_at, needed = time.monotonic(), key_ids(connection)
        if not self.keyring.keys() >= set(needed):
            self.keyring.add(self._receive(connection))
        if not self.keyring.keys() >= set(needed):
            raise self._wrong_key(needed)
        self.in_force, self._refreshed_at = [self.keyring[each] for each in needed], asked_at

    def _catch_up(self) -> None:
        with self._database.read() as connection:
            self.refresh(connection)

    def _wrong_key(self, needed: list[str]) -> UnavailableError:
        if len(needed) == 1:
            detail = (
                f"The data is encrypted with the key whose id is {needed[0]}, but this process "
                f"has {self.current.id}. Set SAYSO_ENCRYPTION_KEY to the right key, and restart."
            )
        else:
            detail = (
                f"A rotation from key {needed[1]} to key {needed[0]} is unfinished. Set "
                "SAYSO_ENCRYPTION_KEY to the first and SAYSO_NEW_ENCRYPTION_KEY to the second, "
                "and restart. `sayso rotate-key` finishes it."
            )
        return UnavailableError("wrong_encryption_key", detail)
