"""The bundled speaker encoder, scored by cosine and normalised against a cohort on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.features.cepstra import PowerSpectra
from core.features.network_input import network_filters, network_input
from core.numerics.inference import Network
from core.units import Array, Arrays, unit_length

NEAREST = 200


@dataclass(frozen=True)
class Encoding:
    embedding: Array  # of unit length
    frames: Array  # (frames / 2, channels), before pooling


def encode(network: Network, speech: PowerSpectra) -> Encoding:
    def run() -> Encoding:
        embedding, frames = network(network_input(speech.energies(network_filters())))
        return Encoding(unit_length(embedding), frames)

    return speech.once(network, run)


class EncoderBackEnd:
    """Adaptive symmetric normalisation (Matějka et al., 2017)."""

    def __init__(self, network: Network, cohort: Array) -> None:
        self._network, self._cohort = network, cohort.astype(np.float32)

    def enrol(self, takes: Sequence[PowerSpectra]) -> Arrays:
        embeddings = [encode(self._network, take).embedding for take in takes]
        return self._placed(unit_length(np.mean(embeddings, axis=0)))

    def score(self, enrolled: Arrays, probe: PowerSpectra) -> float:
        heard = probe.once(self, lambda: self._placed(encode(self._network, probe).embedding))
        cosine = enrolled["embedding"] @ heard["embedding"]
        return float(
            sum((cosine - side["mean"]) / side["spread"] for side in (enrolled, heard)) / 2
        )

    def _placed(self, embedding: Array) -> Arrays:
        """The embedding, and how the nearest of the cohort score against it."""
        nearest = np.sort(self._cohort @ embedding)[-NEAREST:]
        return {
            "embedding": embedding,
            "mean": np.asarray(nearest.mean()),
            "spread": np.asarray(nearest.std()),
        }
