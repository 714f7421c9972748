"""The passphrase check: does a probe follow the enrolment takes, sound by sound and in order?

It knows no language. It aligns the encoder's frames, taken before they are pooled, against a
template of the takes. Those frames hold the voice as well as the sound, so a close alignment is
also evidence of the speaker.
"""

from collections.abc import Sequence

import numpy as np

from core.features.cepstra import unenhanced
from core.features.recording import Recording
from core.numerics.alignment import averaged, best_path, worth_in_any_order
from core.numerics.inference import Network
from core.scoring.encoder import encode
from core.units import Array, Arrays, unit_length

MEASURES = ("alignment", "alignment_worst", "alignment_any_order", "alignment_frames")
_WORD_FRAMES = 14  # over a longer stretch, a wrong word would hide among right ones


class Aligner:
    def __init__(self, encoder: Network, axes: Array) -> None:
        """`axes` whitens the encoder's frames, shape (channels, fewer)."""
        self._encoder, self._axes = encoder, axes.astype(np.float32)

    def sounds(self, recording: Recording) -> Array:
        """A unit vector for every second scored frame, less the mean, which holds the channel."""

        def compute() -> Array:
            frames = encode(self._encoder, unenhanced(recording)).frames @ self._axes
            return unit_length(frames - frames[_spoken(recording)].mean(axis=0))

        return recording.once(self, compute)

    def spoken_sounds(self, recording: Recording) -> Array:
        spoken: Array = self.sounds(recording)[_spoken(recording)]
        return spoken

    def enrol(self, takes: Sequence[Recording], copies: Sequence[Recording]) -> Arrays:
        """On the timing of the take of middle length."""
        timing = sorted(map(self.spoken_sounds, takes), key=len)[len(takes) // 2]
        timing = averaged(timing, [*map(self.sounds, takes)])
        return {"template": averaged(timing, [*map(self.sounds, [*takes, *copies])])}

    def measure(self, template: Array, probe: Recording) -> dict[str, float]:
        """The best path's worth; its worst stretch; with order ignored; frame by frame."""
        similarity = template @ self.sounds(probe).T
        path, worth = best_path(similarity)
        matched = similarity[np.arange(len(template)), path]
        span = min(len(template) // 4 + 1, _WORD_FRAMES)
        worst = np.convolve(matched, np.ones(span) / span, "valid").min()
        values = (worth, worst, worth_in_any_order(similarity), similarity.max(axis=1).mean())
        return dict(zip(MEASURES, map(float, values), strict=True))


def _spoken(recording: Recording) -> Array:
    """Which of the encoder's frames, each of which spans two, hold likely speech."""
    speech = recording.speech[recording.scored]
    return np.logical_or.reduceat(speech, np.arange(0, len(speech), 2))
