"""Trains the models that are not networks: mixtures, the i-vector extractor and the cohort."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.random import Generator

from core.audio.decoding import read_folder
from core.enhancement.noises import NoiseLibrary, learn_noise_dictionary
from core.evaluation.corpora.conditions import Condition, Degrader
from core.evaluation.corpora.corpus import Corpus
from core.features.bandwidth import Band
from core.features.cepstra import FrontEnd
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording, analyse
from core.numerics.inference import Network
from core.scoring import gmm, gmm_mel, ivector
from core.scoring.encoder import encode
from core.training.em import train_mixture, train_variability
from core.training.material import BackgroundSpeaker
from core.units import SAMPLE_RATE, TINY, Array, Arrays, unit_length

RANK = 400
ROUNDS = 4
FRAME_AXES = 160
PIECE_FRAMES = 160  # about as much speech as a passphrase
SPEAKER_SAMPLES = 6 * SAMPLE_RATE  # more of each adds time, and no accuracy
MIXTURE_FRAMES = 300_000
# Each file's features and components. The papers' two models hear clean speech alone, as there.
CLEAN_MIXTURES = {"ivector.npz": (ivector.FEATURES, 64), "gmm_mel.npz": (gmm_mel.FEATURES, 1024)}
GMM_COMPONENTS = 256
FILES = (*CLEAN_MIXTURES, *map(gmm.model_file, Band))
STEPS = len(FILES) + ROUNDS

type Degrade = Callable[[Recording, Band], Recording]


def speech_of(vad: Network, speaker: BackgroundSpeaker) -> Recording:
    """A few seconds of the speaker, from utterances at one level."""
    levelled, length = [], 0
    for utterance in speaker.utterances():
        levelled.append(utterance / (utterance.std() + TINY))
        if (length := length + len(utterance)) >= SPEAKER_SAMPLES:
            break
    return analyse(vad, np.concatenate(levelled)[:SPEAKER_SAMPLES])


def random_channels(corpus: Path, noises: NoiseLibrary, rng: Generator) -> Degrade:
    """Leaves two in five recordings clean, and gives the rest a microphone, a room and noise."""
    sounds, rooms, microphones = (
        read_folder(corpus / each / "train") for each in ("noise", "rooms", "microphones")
    )
    degrader = Degrader(
        Corpus((), (), sounds, (*rooms.values(),), (*microphones.values(),)), noises
    )

    def degrade(recording: Recording, band: Band) -> Recording:
        if rng.random() < 0.6:
            condition = Condition(
                str(rng.choice(sorted(sounds))),
                rng.uniform(3, 35),
                room=rng.random() < 0.25,
                handheld=rng.random() < 0.6,
                microphone=rng.random() < 0.6,
            )
            recording = recording.degraded(degrader(recording.samples, condition, rng, None))
        return recording.in_band(band)

    return degrade


def _pieces(recording: Recording) -> Iterator[PowerSpectra]:
    spoken = recording.power[recording.scored]
    if len(spoken) >= PIECE_FRAMES // 4:
        yield from map(
            PowerSpectra, np.array_split(spoken, max(1, round(len(spoken) / PIECE_FRAMES)))
        )


def train_statistical(
    speakers: Iterable[Recording], degrade: Degrade, rng: Generator, advance: Callable[[], None]
) -> dict[str, Arrays]:
    """By file name."""
    segments: dict[str, list[Array]] = {name: [] for name in FILES}

    def add(name: str, features: FrontEnd, recording: Recording) -> None:
        segments[name] += map(features, _pieces(recording))

    for recording in speakers:
        for name, (features, _) in CLEAN_MIXTURES.items():
            add(name, features, recording)
        degraded = degrade(recording, Band.WIDE)
        for band, features in gmm.FEATURES.items():
            add(gmm.model_file(band), features, degraded.in_band(band))
    mixtures = {}
    for name, own in segments.items():
        components = CLEAN_MIXTURES[name][1] if name in CLEAN_MIXTURES else GMM_COMPONENTS
        mixtures[name] = train_mixture(
            rng.permutation(np.vstack(own))[:MIXTURE_FRAMES], components, rng
        )
        advance()
    variability = train_variability(
        mixtures["ivector.npz"], segments["ivector.npz"], RANK, rng, rounds=ROUNDS, advance=advance
    )
    models = {name: mixture.arrays() for name, mixture in mixtures.items()}
    models["ivector.npz"]["variability"] = variability.astype(np.float16)
    return models


def train_noises(corpus: Path) -> Arrays:
    noises = read_folder(corpus / "noise" / "train")
    return {name: learn_noise_dictionary(samples) for name, samples in noises.items()}


def make_cohort(
    encoder: Network, speakers: Iterable[Recording], degrade: Degrade, rng: Generator
) -> Arrays:
    """An embedding for each speaker, and the axes that whiten the encoder's frames.

    Most speakers are degraded, so that any probe finds others like it.
    """
    embeddings, frames = [], []
    bands: Sequence[Band] = (Band.WIDE,) * 7 + (Band.TELEPHONE,) * 2 + (Band.MEDIUM,)
    for recording in speakers:
        for piece in islice(_pieces(degrade(recording, bands[int(rng.integers(len(bands)))])), 1):
            encoding = encode(encoder, piece)
            embeddings.append(unit_length(encoding.embedding))
            frames.append((encoding.frames - encoding.frames.mean(axis=0))[::4])
    variances, axes = np.linalg.eigh(np.cov(np.vstack(frames).T))
    return {
        "embeddings": np.stack(embeddings).astype(np.float16),
        "frame_axes": (axes[:, -FRAME_AXES:] / np.sqrt(variances[-FRAME_AXES:])).astype(np.float16),
    }
