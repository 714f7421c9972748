"""A corpus's files are named for people, and an evaluation's error outlives the corpus."""

from dataclasses import dataclass

from core.errors import SaysoError
from core.evaluation.corpora.files import Zip, normal_name


@dataclass
class LastRead:
    name: str = ""
    number: int = 0  # in the zip's own order, from 1

    def anonymous(self, error: SaysoError) -> SaysoError:
        """With the file's number in place of its name."""
        if not self.name or self.name not in error.detail:
            return error
        cause = error.__cause__
        why = cause.detail if isinstance(cause, SaysoError) else "It is damaged. Zip it again."
        return SaysoError(error.code, f"Entry {self.number} of the zip: {why}")


class WatchedZip(Zip):
    def __init__(self, data: bytes, last_read: LastRead) -> None:
        super().__init__(data)
        self._last_read = last_read
        self._numbers = {entry: number for number, entry in enumerate(self._archive.infolist(), 1)}

    def read(self, name: str) -> bytes:
        self._last_read.name = name
        self._last_read.number = self._numbers[self._members[normal_name(name)]]
        return super().read(name)
