"""Every enhancer, by the name that callers use."""

from core.enhancement import (
    Dictionaries,
    Enhance,
    mmse,
    nnsc,
    nnsc_basic,
    ssub,
    subtraction,
    wiener,
)
from core.features.cepstra import PowerSpectra
from core.features.recording import Recording
from core.units import Mask
from core.verification.methods import Enhancer


def _unchanged(recording: Recording, frames: Mask, _: Dictionaries) -> PowerSpectra:
    return PowerSpectra(recording.power[frames])


ENHANCE: dict[Enhancer, Enhance] = {
    "nnsc": nnsc.enhance,
    "nnsc_basic": nnsc_basic.enhance,
    "ssub": ssub.enhance,
    "wiener": wiener.enhance,
    "mmse": mmse.enhance,
    "soft_ss": subtraction.soft,
    "hard_ss": subtraction.hard,
    "none": _unchanged,
}
# The others give one result for a recording, whoever it claims to be.
SPEAKER_DEPENDENT: frozenset[Enhancer] = frozenset({"nnsc", "nnsc_basic"})
