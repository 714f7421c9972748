"""The passphrase check: does a probe follow the enrolment takes, sound by sound and in order?

It knows no language. Each frame is half the encoder's, taken before pooling, and half cepstra. The
first holds mostly the voice and the second mostly the sound, so a close alignment with a template
of the takes is evidence of both.
"""

from collections.abc import Sequence

import numpy as np

from core.features.cepstra import cosine_basis, deltas
from core.features.network_input import BANDS, network_filters, network_input
from core.numerics.alignment import averaged, best_path, score_in_any_order
from core.numerics.inference import Network
from core.scoring.encoder import encode
from core.scoring.interface import Resources, Scorer, Scores, Use, Utterance
from core.units import Array, Arrays, Mask, unit_length

# Of 32 ms each. Over a longer stretch, a wrong word would hide among right ones.
_WORD_FRAMES, _SYLLABLE_FRAMES = 14, 7
_CEPSTRA = 13  # more would follow the pitch, which differs from take to take
_LIFTER = np.arange(1, _CEPSTRA + 1, dtype=np.float32) ** 0.6


def load(resources: Resources) -> Scorer:
    files = resources.files
    return Aligner(files.network("encoder.onnx"), files.arrays("cohort.npz")["frame_axes"])


class Aligner(Scorer):
    uses = Use.FUSION | Use.PHRASE
    anticipates_noise = True

    def __init__(self, encoder: Network, axes: Array) -> None:
        """`axes` whitens the encoder's frames, shape (channels, fewer)."""
        self._encoder, self._axes = encoder, axes.astype(np.float32)

    def frames(self, utterance: Utterance) -> Array:
        """A unit vector for every second scored frame, less the mean, which holds the channel."""

        def compute() -> Array:
            learnt = encode(self._encoder, utterance.spectra).frames @ self._axes
            halves = (
                each - each[spoken(utterance)].mean(axis=0)
                for each in (learnt, _cepstra(utterance))
            )
            return unit_length(np.hstack([*map(unit_length, halves)]))

        return utterance.spectra.cache.get(self, compute)

    def enrol(self, takes: Sequence[Utterance], copies: Sequence[Utterance]) -> Arrays:
        """On the timing of the take of middle length."""
        timing = sorted((self.frames(take)[spoken(take)] for take in takes), key=len)[
            len(takes) // 2
        ]
        if len(takes) > 1:
            timing = averaged(timing, [*map(self.frames, takes)])
        return {"template": averaged(timing, [*map(self.frames, [*takes, *copies])])}

    def score(self, enrolled: Arrays, probe: Utterance) -> Scores:
        template, frames = enrolled["template"], self.frames(probe)
        similarity = template @ frames.T
        path, path_score = best_path(similarity)
        products = template * frames[path]
        matched, cepstral = products.sum(axis=1), products[:, -2 * _CEPSTRA :].sum(axis=1)
        explained = similarity.max(axis=0)[spoken(probe)]
        return {
            "": path_score,
            "cepstra": float(cepstral.mean()),
            "worst_word": _worst_stretch(matched, _WORD_FRAMES),
            "worst_word_cepstra": _worst_stretch(cepstral, _WORD_FRAMES),
            "worst_syllable": _worst_stretch(matched, _SYLLABLE_FRAMES),
            "worst_unexplained": _worst_stretch(explained, _WORD_FRAMES),
            "any_order": score_in_any_order(similarity),
            "frames": float(similarity.max(axis=1).mean()),
        }


def _cepstra(utterance: Utterance) -> Array:
    """With their deltas, at the encoder's frame rate."""
    log_mel = network_input(utterance.spectra.energies(network_filters()))
    cepstra = log_mel @ cosine_basis(BANDS, _CEPSTRA) * _LIFTER
    frames = np.hstack([cepstra, 2 * deltas(cepstra)])
    return np.add.reduceat(frames, np.arange(0, len(frames), 2))


def spoken(utterance: Utterance) -> Mask:
    """Which of the encoder's frames, each of which spans two, hold likely speech."""
    speech = utterance.recording.speech[utterance.recording.scored]
    return np.logical_or.reduceat(speech, np.arange(0, len(speech), 2))


def _worst_stretch(similarities: Array, frames: int) -> float:
    span = min(len(similarities) // 4 + 1, frames)
    return float(np.convolve(similarities, np.ones(span), "valid").min()) / span
