"""The passphrase check: does a probe follow the enrolment takes, sound by sound and in order?

It knows no language. It aligns the encoder's frames, taken before they are pooled, against a
template of the takes. Those frames hold the voice as well as the sound, so a close alignment is
also evidence of the speaker.
"""

from collections.abc import Sequence

import numpy as np

from core.numerics.alignment import averaged, best_path, score_in_any_order
from core.numerics.inference import Network
from core.scoring.encoder import encode
from core.scoring.interface import Resources, Scorer, Scores, Use, Utterance
from core.units import Array, Arrays, Mask, unit_length

# Of 32 ms each. Over a longer stretch, a wrong word would hide among right ones.
_WORD_FRAMES, _SYLLABLE_FRAMES = 14, 7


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
            frames = encode(self._encoder, utterance.spectra).frames @ self._axes
            return unit_length(frames - frames[spoken(utterance)].mean(axis=0))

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
        similarity = enrolled["template"] @ self.frames(probe).T
        path, path_score = best_path(similarity)
        matched = similarity[np.arange(len(path)), path]
        return {
            "": path_score,
            "worst_word": _worst_stretch(matched, _WORD_FRAMES),
            "worst_syllable": _worst_stretch(matched, _SYLLABLE_FRAMES),
            "worst_unexplained": _worst_stretch(
                similarity.max(axis=0)[spoken(probe)], _WORD_FRAMES
            ),
            "any_order": score_in_any_order(similarity),
            "frames": float(similarity.max(axis=1).mean()),
        }


def spoken(utterance: Utterance) -> Mask:
    """Which of the encoder's frames, each of which spans two, hold likely speech."""
    speech = utterance.recording.speech[utterance.recording.scored]
    return np.logical_or.reduceat(speech, np.arange(0, len(speech), 2))


def _worst_stretch(similarities: Array, frames: int) -> float:
    span = min(len(similarities) // 4 + 1, frames)
    return float(np.convolve(similarities, np.ones(span), "valid").min()) / span
