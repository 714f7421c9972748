"""A GMM-UBM (Reynolds et al., 2000), scored in both directions from Baum-Welch statistics.

With each frame's posteriors taken from the background model, a recording comes down to its counts
and offsets, and scoring costs the same for any number of takes. Each band has its own background
model: under a wider one, two telephone calls would share all that it lacks.
"""

from collections.abc import Sequence

import numpy as np

from core.features.bandwidth import Band
from core.features.cepstra import FrontEnd
from core.numerics.mixture import Mixture
from core.scoring.interface import Resources, Scorer, Scores, Use, Utterance
from core.units import Array, Arrays

FEATURES = {
    Band.WIDE: FrontEnd(bands=40, edges=Band.WIDE.edges, cepstra=26, derivatives=1),
    Band.MEDIUM: FrontEnd(bands=34, edges=Band.MEDIUM.edges, cepstra=23, derivatives=1),
    Band.TELEPHONE: FrontEnd(bands=28, edges=Band.TELEPHONE.edges, cepstra=20, derivatives=1),
}
RELEVANCE = 3.0  # low, since a take gives each component only a few frames
_SHARPNESS = 0.7  # of the posteriors: softer ones vary less from one channel to another


def model_file(band: Band) -> str:
    return f"gmm_{band.name.lower()}.npz"


def load(resources: Resources) -> Scorer:
    files = resources.files
    return Gmm({band: Mixture.from_arrays(files.arrays(model_file(band))) for band in Band})


class Gmm(Scorer):
    uses = Use.FUSION | Use.ENHANCED_FUSION | Use.PHRASE

    def __init__(self, backgrounds: dict[Band, Mixture]) -> None:
        self._backgrounds = backgrounds

    def enrol(self, takes: Sequence[Utterance], copies: Sequence[Utterance]) -> Arrays:
        counts, offsets = zip(*map(self._statistics, [*takes, *copies]), strict=True)
        weight = len(takes) / len(counts)  # copies add no speech
        return {
            "counts": weight * np.sum(counts, axis=0),
            "offsets": weight * np.sum(offsets, axis=0),
        }

    def score(self, enrolled: Arrays, probe: Utterance) -> Scores:
        n, f = enrolled["counts"], enrolled["offsets"]
        m, g = self._statistics(probe)
        ff, fg, gg = np.vecdot(f, f), np.vecdot(f, g), np.vecdot(g, g)
        size, scale = f.shape[1], np.sqrt(n.sum() * m.sum())
        together = _log_marginal(n + m, ff + 2 * fg + gg, size)
        return {
            "": (_llr(n, ff, m, fg) + _llr(m, gg, n, fg)) / 2,
            "joint": float(
                (together - _log_marginal(n, ff, size) - _log_marginal(m, gg, size)) / scale
            ),
            # A side that is far from the background model scores high against anything like it.
            "enrolled_self": _llr(n, ff, n, ff),
            "probe_self": _llr(m, gg, m, gg),
            "overlap": float(np.sqrt(n * m).sum() / scale),
        }

    def _statistics(self, utterance: Utterance) -> tuple[Array, Array]:
        """Each component's count of frames, and their summed offset in standard deviations."""

        def compute() -> tuple[Array, Array]:
            band = utterance.recording.band
            background, frames = self._backgrounds[band], FEATURES[band](utterance.spectra)
            counts, offsets = background.statistics(frames, sharpness=_SHARPNESS)
            return counts, offsets / np.sqrt(background.variances)

        return utterance.spectra.cache.get(self, compute)


def _llr(counts: Array, squares: Array, probe_counts: Array, products: Array) -> float:
    """The probe's mean log-likelihood ratio under means that are adapted by MAP."""
    shrink = 1 / (counts + RELEVANCE)
    return float(shrink @ (products - probe_counts * squares * shrink / 2) / probe_counts.sum())


def _log_marginal(counts: Array, squares: Array, size: int) -> float:
    """The same ratio, summed, with the means integrated out under MAP's prior."""
    return float((squares / (counts + RELEVANCE) - size * np.log1p(counts / RELEVANCE)).sum() / 2)
