"""AES-256-GCM for stored rows, each bound to its table and primary key."""

import os
from collections.abc import Mapping, Sequence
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


class TamperedError(Exception):
    """A stored row is damaged, or was moved from another row."""


class Key:
    """An encryption key. Its `id` names it without giving it away."""

    def __init__(self, secret: str) -> None:
        self.secret = secret
        material = HKDF(SHA256(), 40, salt=None, info=b"sayso rows").derive(secret.encode())
        self._aead = AESGCM(material[:32])
        self.id = material[32:].hex()

    def encrypt(self, data: bytes, identity: bytes) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, data, identity)

    def decrypt(self, sealed: bytes, identity: bytes) -> bytes:
        view = memoryview(sealed)
        return self._aead.decrypt(view[:NONCE_BYTES], view[NONCE_BYTES:], identity)

    def wrap(self, other: Key) -> bytes:
        return self.encrypt(other.secret.encode(), b"key")

    def unwrap(self, wrapped: bytes) -> Key:
        return Key(self.decrypt(wrapped, b"key").decode())

    def seal(self, table: Table, row: Mapping[Any, Any], data: bytes) -> dict[str, Any]:
        """The row to store: `row`, which holds the primary key, with `data` encrypted in it."""
        return {**row, "key_id": self.id, "sealed": self.encrypt(data, _identity(table, row))}

    def open(self, table: Table, row: Mapping[Any, Any]) -> bytes:
        try:
            return self.decrypt(row["sealed"], _identity(table, row))
        except InvalidTag:
            raise TamperedError(f"A row of {table.name} fails its integrity check.") from None


def _identity(table: Table, row: Mapping[Any, Any]) -> bytes:
    values = [str(row[column.name]) for column in table.primary_key]
    return "\0".join([table.name, *values]).encode()  # no stored text holds a NUL


class Cipher:
    """The keys in force: one, or two while a rotation lasts."""

    def __init__(self, database: Database, keys: Sequence[Key]) -> None:
        self._database = database
        self._keys = {key.id: key for key in keys}
        self.current = keys[0]
        self._needed_id = self.current.id

    def learn(self, key: Key) -> None:
        self._keys[key.id] = key

    def seal(self, table: Table, row: Mapping[Any, Any], data: bytes) -> dict[str, Any]:
        if self._needed_id not in self._keys:  # this process has missed a rotation
            raise self._wrong_key()
        return self.current.seal(table, row, data)

    def open(self, table: Table, row: Mapping[Any, Any]) -> bytes:
        if row["key_id"] not in self._keys:
            with self._database.read() as connection:
                self.refresh(connection)
        return self._keys[row["key_id"]].open(table, row)

    def refresh(self, connection: Connection) -> None:
        """Follows a rotation, during which each of the two keys is stored under the other."""
        rows = connection.execute(select(encryption_keys)).all()
        current_id = next(row.id for row in rows if row.current)
        known = [self._keys[row.id] for row in rows if row.id in self._keys]
        for row in rows:
            if row.id not in self._keys and known and row.wrapped:
                self.learn(known[0].unwrap(row.wrapped))
        self._needed_id = current_id
        if current_id not in self._keys:
            raise self._wrong_key()
        self.current = self._keys[current_id]

    def _wrong_key(self) -> UnavailableError:
        return UnavailableError(
            "wrong_encryption_key",
            f"The data is encrypted with the key whose id is {self._needed_id}, but this process "
            f"has {self.current.id}. Set SAYSO_ENCRYPTION_KEY to the right key, and restart.",
        )
