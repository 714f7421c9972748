"""Enhancers: each is a function from a recording and a claim to cleaner spectra."""

from collections.abc import Callable
from dataclasses import dataclass

from core.features.cepstra import PowerSpectra
from core.features.recording import Recording
from core.units import Array, Mask


@dataclass(frozen=True)
class Dictionaries:
    """Fetched only by the enhancers that use them. Shapes: (atoms, bins)."""

    speech: Callable[[], Array]  # the claimed speaker's
    noise: Callable[[], Array]


# The mask picks the frames that the caller wants back.
type Enhance = Callable[[Recording, Mask, Dictionaries], PowerSpectra]
