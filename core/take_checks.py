"""Refuses takes that would make a poor or unsafe voiceprint."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from core.enrolment import unenhanced
from core.errors import SaysoError
from core.model_set import ModelSet
from core.recording import Recording
from core.replay import fingerprint, is_replay
from core.scoring import phrase
from core.scoring.calibration import Calibration
from core.scoring.encoder import encode
from core.units import Array, Decibels, Seconds

LEAST_SPEECH: Seconds = 0.6
LEAST_CLARITY: Decibels = 8.0


def likenesses(models: ModelSet, takes: Sequence[Recording]) -> tuple[Array, Array]:
    """How alike each two takes are in voice and in phrase, as two square matrices."""
    if any(take.quality.narrowband for take in takes):
        takes = [take.narrowed for take in takes]
    embeddings = np.stack([encode(models.encoder, unenhanced(take)).embedding for take in takes])
    phrases = np.ones((len(takes), len(takes)))
    for one, other in combinations(range(len(takes)), 2):
        shorter, longer = sorted((takes[one], takes[other]), key=lambda take: take.speech.sum())
        alignment = phrase.measure(phrase.sounds(longer), shorter)["alignment"]
        phrases[one, other] = phrases[other, one] = alignment
    return embeddings @ embeddings.T, phrases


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
    voices, phrases = likenesses(models, takes)
    if voices.min() < calibration.same_voice:
        raise SaysoError(
            "different_speakers",
            f"{names[voices.sum(axis=1).argmin()]} sounds like another person than the other "
            "takes. Record them all with one speaker.",
        )
    if phrases.min() < calibration.same_phrase:
        raise SaysoError(
            "different_phrases",
            f"{names[phrases.sum(axis=1).argmin()]} has other words than the other takes. "
            "Say the same passphrase, and nothing else, in each.",
        )


def _check_quality(take: Recording, name: str) -> None:
    quality = take.quality
    heard = take.narrowed.quality if quality.narrowband else quality
    if (seconds := min(quality.speech_seconds, heard.speech_seconds)) < LEAST_SPEECH:
        raise SaysoError(
            "too_little_speech",
            f"{name} holds {seconds:.1f} s of speech and needs {LEAST_SPEECH} s. "
            "Check the microphone, and use a passphrase of three words or more.",
        )
    if quality.clarity_db < LEAST_CLARITY:
        raise SaysoError(
            "too_noisy",
            f"{name} is too noisy to enrol (SNR {quality.snr_db:.0f} dB). "
            "Record it somewhere quieter, or closer to the microphone.",
        )
