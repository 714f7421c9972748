"""Each running process's row, through which a rotation hands it the new encryption key.

The keys are encrypted to a private key that exists only in that process's memory. Had one key been
stored under the other, it would stay readable in PostgreSQL's files and log long after.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from sqlalchemy import Connection, delete, select, update

from app.storage.cipher import Cipher, Key, TamperedError
from app.storage.database import upsert
from app.storage.schema import new_id, now
from app.storage.tables import processes

ANNOUNCE_EVERY = timedelta(hours=1)
LONGEST_PAUSE = timedelta(days=30)  # after which a silent process counts as dead
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


class Process:
    def __init__(self) -> None:
        self._id = new_id()
        self._private_key = X25519PrivateKey.generate()
        self._announced_at = now()

    @property
    def is_overdue(self) -> bool:
        return now() > self._announced_at + ANNOUNCE_EVERY

    def announce(self, connection: Connection, key: Key, padding_bytes: int = 0) -> None:
        """Sealed, so that only who has the key in force can ask for the next, or hand one over."""
        fresh = {"seen_at": now(), "padding": os.urandom(padding_bytes)}
        public_key = self._private_key.public_key().public_bytes_raw()
        row = key.seal(processes, {"id": self._id, **fresh}, public_key)
        statement = upsert(connection, processes)
        connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=fresh), row)
        self._announced_at = now()

    def receive_keys(self, connection: Connection) -> list[Key]:
        if message := connection.scalar(select(processes.c.handed_over).filter_by(id=self._id)):
            with suppress(InvalidTag):
                return [*map(Key, json.loads(_SUITE.decrypt(message, self._private_key)))]
        return []

    def retire(self, connection: Connection) -> None:
        dead = processes.c.seen_at < now() - LONGEST_PAUSE
        connection.execute(delete(processes).where((processes.c.id == self._id) | dead))


def hand_over(connection: Connection, cipher: Cipher, keys: Sequence[Key]) -> None:
    """The message waits in each row, so a process that is paused gets it whenever it wakes."""
    secrets = json.dumps([key.secret for key in keys]).encode()
    for row in connection.execute(select(processes)).mappings().all():
        with suppress(TamperedError):
            public_key = X25519PublicKey.from_public_bytes(cipher.open(processes, row))
            change = update(processes).filter_by(id=row["id"])
            connection.execute(change.values(handed_over=_SUITE.encrypt(secrets, public_key)))
