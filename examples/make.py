"""Makes the example takes from Piper's synthetic voices. README.md says how to run it."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.random import Generator
from scipy.signal import resample_poly

from core.numerics.acoustics import add_noise
from core.units import SAMPLE_RATE, Samples

HERE = Path(__file__).parent
PASSPHRASE = "My voice opens the garden gate."
OTHER_WORDS = "Seven yellow boats are sailing home."
CHATTER = (
    "Could you pass the salt and tell me what time the last train leaves this evening?",
    "We walked along the river until it started raining, and then we found a little shop.",
    "Nobody expected the meeting to last so long, but at least the coffee was still warm.",
)
VOICES = {
    "alice": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "bob": "en/en_US/john/medium/en_US-john-medium.onnx",
    "carol": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
TAKES = {"alice": 9, "bob": 5, "carol": 4}
ROOM_TONE_SNR = 45
NOISE_LENGTH = 6 * SAMPLE_RATE


@cache
def load_voice(speaker: str) -> Any:
    # Imported here, after `core` has turned their telemetry off.
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice  # type: ignore[import-not-found]

    onnxruntime.set_seed(0)
    model, config = (
        hf_hub_download("rhasspy/piper-voices", VOICES[speaker] + suffix)
        for suffix in ("", ".json")
    )
    return PiperVoice.load(model, config)


def say(speaker: str, words: str, rng: Generator) -> Samples:
    """One delivery, with its own pace, pitch, lead-in and room tone, as a new take would have."""
    from piper import SynthesisConfig

    delivery = SynthesisConfig(
        length_scale=rng.uniform(1.05, 1.25), noise_scale=0.8, noise_w_scale=1.0
    )
    (sentence,) = load_voice(speaker).synthesize(words, delivery)
    played_rate = 10 * round(sentence.sample_rate * rng.uniform(0.98, 1.02) / 10)
    speech = resample_poly(sentence.audio_float_array, SAMPLE_RATE, played_rate)
    padded = np.pad(speech, rng.integers(SAMPLE_RATE // 6, SAMPLE_RATE // 3, 2))
    return add_noise(padded, rng.standard_normal(NOISE_LENGTH), ROOM_TONE_SNR, rng)


def babble(rng: Generator) -> Samples:
    """Nine streams of chatter, each pitched so that it is none of the example speakers."""
    streams = [
        resample_poly(say(speaker, words, rng), stretch, 100)
        for speaker in VOICES
        for words, stretch in zip(CHATTER, (88, 112, 122), strict=True)
    ]
    shifted = [np.roll(stream, rng.integers(len(stream))) / stream.std() for stream in streams]
    return np.asarray(sum(np.resize(stream, NOISE_LENGTH) for stream in shifted))


def save(name: str, samples: Samples) -> None:
    with soundfile.SoundFile(HERE / f"{name}.wav", "w", SAMPLE_RATE, 1, "PCM_16") as file:
        file.comment = "Synthetic speech, made with Piper for Sayso's examples"
        file.write(0.7 * samples / np.abs(samples).max())


def main() -> None:
    rng = np.random.default_rng(0)
    for speaker, count in TAKES.items():
        for take in range(1, count + 1):
            save(f"{speaker}-{take}", say(speaker, PASSPHRASE, rng))
    save("alice-other-words", say("alice", OTHER_WORDS, rng))

    noises = {"white": rng.standard_normal(NOISE_LENGTH), "babble": babble(rng)}
    save("noise-babble", noises["babble"])
    for speaker, noise, snr in (
        ("alice", "white", 5),
        ("alice", "babble", 10),
        ("bob", "white", 5),
    ):
        noisy = add_noise(say(speaker, PASSPHRASE, rng), noises[noise], snr, rng)
        save(f"{speaker}-{noise}-{snr}db", noisy)


if __name__ == "__main__":
    main()
