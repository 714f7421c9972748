"""Trains the models that are not networks: mixtures, the i-vector extractor and the cohort."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.random import Generator

from core.audio.decoding import read_folder
from core.enhancement.noises import learn_noise_dictionary
from core.features.cepstra import (
    GMM_FEATURES,
    GMM_MEL_FEATURES,
    IVECTOR_FEATURES,
    FrontEnd,
    PowerSpectra,
)
from core.features.recording import Recording
from core.numerics.acoustics import add_noise, reverberate
from core.numerics.inference import Network
from core.scoring.encoder import encode
from core.training.em import train_mixture, train_variability
from core.units import TINY, Array, Arrays, Samples, unit_length

RANK = 400
ROUNDS = 4
FRAME_AXES = 160
PIECE_FRAMES = 160  # about as much speech as a passphrase
MIXTURE_FRAMES = 250_000  # more add time, and no accuracy
MIXTURES: dict[str, tuple[FrontEnd, int]] = {
    "ivector": (IVECTOR_FEATURES, 64),
    "gmm": (GMM_FEATURES, 256),
    "gmm_mel": (GMM_MEL_FEATURES, 1024),
}
STEPS = len(MIXTURES) + ROUNDS


def joined(listener: Network, utterances: Sequence[Samples]) -> Recording:
    levelled = [utterance / (utterance.std() + TINY) for utterance in utterances]
    return Recording.heard_by(listener, np.concatenate(levelled))


def pieces(recording: Recording) -> Iterator[PowerSpectra]:
    spoken = recording.power[recording.scored]
    if len(spoken) >= PIECE_FRAMES // 4:
        yield from map(
            PowerSpectra, np.array_split(spoken, max(1, round(len(spoken) / PIECE_FRAMES)))
        )


def train_statistical(
    speakers: Iterable[Recording], rng: Generator, advance: Callable[[], None]
) -> dict[str, Arrays]:
    """From clean speech alone, as in both papers."""
    segments: dict[str, list[Array]] = {name: [] for name in MIXTURES}
    for recording in speakers:
        for piece in pieces(recording):
            for name, (features, _) in MIXTURES.items():
                segments[name].append(features(piece))
    mixtures = {}
    for name, (_, components) in MIXTURES.items():
        frames = rng.permutation(np.vstack(segments[name]))[:MIXTURE_FRAMES]
        mixtures[name] = train_mixture(frames, components, rng)
        advance()
    variability = train_variability(
        mixtures["ivector"], segments["ivector"], RANK, rng, rounds=ROUNDS, advance=advance
    )
    models = {name: mixture.arrays() for name, mixture in mixtures.items()}
    models["ivector"]["variability"] = variability.astype(np.float16)
    return models


def train_noises(corpus: Path) -> Arrays:
    noises = read_folder(corpus / "noise" / "train")
    return {name: learn_noise_dictionary(samples) for name, samples in noises.items()}


def make_cohort(
    corpus: Path, encoder: Network, speakers: Iterable[Recording], rng: Generator
) -> Arrays:
    """An embedding for each speaker, and the axes that whiten the encoder's frames.

    Most speakers are degraded, so that any probe finds others like it.
    """
    noises = list(read_folder(corpus / "noise" / "train").values())
    rooms = list(read_folder(corpus / "rooms" / "train").values())
    embeddings, frames = [], []
    for recording in speakers:
        samples = recording.samples
        if rng.random() < 0.3:
            samples = reverberate(samples, rooms[rng.integers(len(rooms))])
        if rng.random() < 0.5:
            samples = add_noise(samples, noises[rng.integers(len(noises))], rng.uniform(0, 15), rng)
        heard = recording.degraded(samples)
        heard = heard.narrowed if rng.random() < 0.1 else heard
        if encodings := [encode(encoder, piece) for piece in islice(pieces(heard), 2)]:
            embeddings.append(unit_length(np.mean([each.embedding for each in encodings], axis=0)))
            frames.append((encodings[0].frames - encodings[0].frames.mean(axis=0))[::3])
    variances, axes = np.linalg.eigh(np.cov(np.vstack(frames).T))
    return {
        "embeddings": np.stack(embeddings).astype(np.float16),
        "frame_axes": (axes[:, -FRAME_AXES:] / np.sqrt(variances[-FRAME_AXES:])).astype(np.float16),
    }
