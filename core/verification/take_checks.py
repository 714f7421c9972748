"""Refuses takes that would make a poor or unsafe voiceprint."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from core.calibration.detectors import Calibration
from core.errors import SaysoError
from core.features.cepstra import unenhanced
from core.features.recording import Recording
from core.scoring.encoder import encode
from core.units import Array, Decibels, Seconds
from core.verification.model_set import ModelSet
from core.verification.replay import fingerprint, is_replay

MIN_SPEECH: Seconds = 0.6
MIN_MEL_SNR: Decibels = 8.0
MAX_CLIPPED = 0.05  # of the spoken samples; clipping makes all voices alike
# About as the passphrase detector weighs them. The last takes out what the voice alone explains.
_WORD_WEIGHTS = {"alignment": 1.0, "alignment_worst": 0.5, "alignment_frames": -0.75}


@dataclass(frozen=True)
class Split:
    """The two groups of takes that are least alike."""

    similarity: float  # the mean over all pairs with a take from each
    odd_take: int  # one of the smaller group


def weakest_splits(models: ModelSet, takes: Sequence[Recording]) -> tuple[Split, Split]:
    """By voice, and by words."""
    if any(take.quality.narrowband for take in takes):
        takes = [take.narrowed for take in takes]
    embeddings = np.stack([encode(models.encoder, unenhanced(take)).embedding for take in takes])
    words = np.zeros((len(takes), len(takes)))
    for one, other in permutations(range(len(takes)), 2):
        measures = models.aligner.measure(models.aligner.spoken_sounds(takes[one]), takes[other])
        words[one, other] = sum(weight * measures[name] for name, weight in _WORD_WEIGHTS.items())
    return _weakest_split(embeddings @ embeddings.T), _weakest_split((words + words.T) / 2)


def _weakest_split(similarity: Array) -> Split:
    count = len(similarity)
    sizes = range(1, count // 2 + 1)
    groups = [group for size in sizes for group in combinations(range(count), size)]
    across = [np.delete(similarity[list(group)], group, axis=1).mean() for group in groups]
    return Split(float(min(across)), groups[int(np.argmin(across))][-1])


def check_takes(
    models: ModelSet, calibration: Calibration, takes: Sequence[Recording], names: Sequence[str]
) -> None:
    for take, name in zip(takes, names, strict=True):
        _check_quality(take, name)
    fingerprints = [fingerprint(take) for take in takes[:-1]]
    for earlier, later in combinations(range(len(takes)), 2):
        if is_replay(takes[later], [fingerprints[earlier]]):
            raise SaysoError(
                "duplicate_recording",
                f"{names[later]} is the same recording as {names[earlier]}. "
                "Say the passphrase anew for each take.",
            )
    voices, phrases = weakest_splits(models, takes)
    if voices.similarity < calibration.same_voice:
        raise SaysoError(
            "different_speakers",
            f"{names[voices.odd_take]} sounds like another person than the other "
            "takes. Record them all with one speaker.",
        )
    if phrases.similarity < calibration.same_phrase:
        raise SaysoError(
            "different_phrases",
            f"{names[phrases.odd_take]} has other words than the other takes. "
            "Say the same passphrase, and nothing else, in each.",
        )


def _check_quality(take: Recording, name: str) -> None:
    quality = take.quality
    heard = take.narrowed.quality  # any voiceprint may meet a telephone
    if (seconds := min(quality.speech_seconds, heard.speech_seconds)) < MIN_SPEECH:
        raise SaysoError(
            "too_little_speech",
            f"{name} holds {seconds:.1f} s of speech and needs {MIN_SPEECH} s. "
            "Check the microphone, and use a passphrase of three words or more.",
        )
    if quality.mel_snr_db < MIN_MEL_SNR:
        raise SaysoError(
            "too_noisy",
            f"{name} is too noisy to enrol (SNR {quality.snr_db:.0f} dB). "
            "Record it somewhere quieter, or closer to the microphone.",
        )
    spoken = np.abs(take.spoken)
    if np.mean(spoken > 0.95 * spoken.max()) > MAX_CLIPPED:
        raise SaysoError(
            "clipped_audio",
            f"{name} is badly distorted by clipping. Lower the microphone's gain, or move back.",
        )
