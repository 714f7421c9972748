"""Back ends, which turn enrolment takes into arrays, and arrays and a probe into a score."""

from collections.abc import Sequence
from typing import Protocol

from core.features.cepstra import PowerSpectra
from core.units import Arrays


class BackEnd(Protocol):
    def enrol(self, takes: Sequence[PowerSpectra]) -> Arrays: ...

    def score(self, enrolled: Arrays, probe: PowerSpectra) -> float:
        """Higher for the same speaker. Work on the probe alone is kept with `probe.once`."""
        ...
