"""The bundled speaker encoder, scored by cosine and normalised against a cohort on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.features.network_input import network_filters, network_input
from core.features.power_spectra import PowerSpectra
from core.numerics.inference import Network
from core.scoring.interface import Resources, Scorer, Scores, Use, Utterance
from core.units import Array, Arrays, unit_length

NEAREST = 200


@dataclass(frozen=True)
class Encoding:
    embedding: Array  # of unit length
    frames: Array  # (frames / 2, channels), before pooling


def encode(network: Network, spectra: PowerSpectra) -> Encoding:
    def run() -> Encoding:
        embedding, frames = network(network_input(spectra.energies(network_filters())))
        return Encoding(unit_length(embedding), frames)

    return spectra.cache.get(network, run)


def load(resources: Resources) -> Scorer:
    files = resources.files
    return Encoder(files.network("encoder.onnx"), files.arrays("cohort.npz")["embeddings"])


class Encoder(Scorer):
    """Adaptive symmetric normalisation (Matějka et al., 2017)."""

    uses = Use.FUSION | Use.VOICE
    anticipates_noise = True
    sitting_share = 0.25  # it learnt from one sitting a speaker

    def __init__(self, network: Network, cohort: Array) -> None:
        self._network, self._cohort = network, cohort.astype(np.float32)

    def enrol(self, takes: Sequence[Utterance], copies: Sequence[Utterance]) -> Arrays:
        embeddings = [encode(self._network, each.spectra).embedding for each in [*takes, *copies]]
        return self._among_cohort(unit_length(np.mean(embeddings, axis=0)))

    def score(self, enrolled: Arrays, probe: Utterance) -> Scores:
        heard = probe.spectra.cache.get(self, lambda: self.enrol([probe], []))
        cosine = enrolled["embedding"] @ heard["embedding"]
        normalised = sum((cosine - side["mean"]) / side["spread"] for side in (enrolled, heard)) / 2
        return {"": float(normalised), "cosine": float(cosine)}

    def _among_cohort(self, embedding: Array) -> Arrays:
        """The embedding, and how the nearest of the cohort score against it."""
        nearest = np.sort(self._cohort @ embedding)[-NEAREST:]
        return {
            "embedding": embedding,
            "mean": np.asarray(nearest.mean()),
            "spread": np.asarray(nearest.std()),
        }
