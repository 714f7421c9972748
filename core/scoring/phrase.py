"""The passphrase check: does a probe follow the enrolment takes, sound by sound and in order?

It knows no language. It aligns the listener's noise-free cepstra against a template of the takes.
"""

from collections.abc import Sequence

import numpy as np

from core.alignment import averaged, best_path
from core.features import cosine_basis, deltas
from core.network_input import BANDS
from core.recording import Recording
from core.units import Array, Arrays, unit_length

CEPSTRA = 16
MEASURES = ("alignment", "alignment_worst", "alignment_unordered")


def sounds(recording: Recording) -> Array:
    """A unit vector for every second speech frame."""

    def compute() -> Array:
        cepstra = recording.hearing.clean @ cosine_basis(BANDS, CEPSTRA)
        frames = np.hstack([cepstra, 2 * deltas(cepstra)])[recording.speech]
        return unit_length(frames[::2] - frames.mean(axis=0))

    return recording.once(sounds, compute)


def enrol(takes: Sequence[Recording]) -> Arrays:
    return {"template": averaged([sounds(take) for take in takes])}


def measure(template: Array, probe: Recording) -> dict[str, float]:
    """Mean similarity along the best path; along its worst quarter; and with order ignored."""
    similarity = template @ sounds(probe).T
    matched = similarity[np.arange(len(template)), best_path(similarity)]
    quarter = len(template) // 4 + 1
    worst = np.convolve(matched, np.ones(quarter) / quarter, "valid").min()
    values = (matched.mean(), worst, similarity.max(axis=1).mean())
    return dict(zip(MEASURES, map(float, values), strict=True))
