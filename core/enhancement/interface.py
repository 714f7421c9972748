"""What an enhancer is given, and what it declares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module

from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.units import Array, Decibels, Mask


@dataclass(frozen=True)
class Dictionaries:
    """Fetched only by the enhancers that use them. Shapes: (atoms, bins)."""

    speech: Callable[[], Array]  # the claimed speaker's
    noise: Callable[[], Array]


@dataclass(frozen=True)
class Enhancer:
    enhance: Callable[[Recording, Mask, Dictionaries], PowerSpectra]  # the mask picks the frames
    depends_on_claim: bool
    idle_from: Decibels  # the mel SNR from which speech is scored as it is


@cache
def enhancer(name: str) -> Enhancer:
    declared = vars(import_module(f"core.enhancement.{name}"))
    return Enhancer(
        declared["enhance"],
        declared.get("DEPENDS_ON_CLAIM", False),
        declared.get("IDLE_FROM", float("inf")),
    )
