"""Background speech through rooms and real codecs, as mel energies in a mapped file.

Rooms and codecs act on waveforms, which is too slow to do for every crop. So each utterance is
passed through them beforehand, and kept at one byte a value.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import IntEnum
from os import process_cpu_count
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from core.audio.codecs import transcode
from core.audio.decoding import read_folder
from core.features.network_input import BAND_CENTRES, BANDS, network_filters
from core.numerics.acoustics import reverberate, synthetic_room
from core.numerics.spectra import HOP, loud_level, power_of, stft
from core.training.material import BackgroundSpeaker
from core.units import TINY, Array, Mask, Samples, decibels, power_ratio

WARPS = (1.0, 0.9, 1.1)  # of the frequency axis; each makes every speaker a new one
# AMR is left out, so that one telephone codec in the results is new to the models.
NARROWBAND_CODECS = ("g711", "g711", "gsm", "gsm", "g726", "g723", "opus_8khz")
WIDEBAND_CODECS = ("g722", "opus_16kbit", "mp3_24kbit", "mp3_24kbit", "aac_24kbit")

_STEP, _LOWEST = 0.4, -95.0  # decibels
_ENERGIES = power_ratio(_LOWEST + _STEP * np.arange(256))
_FILTERS = np.hstack([network_filters(warp) for warp in WARPS])


class Copy(IntEnum):
    DRY = 0
    MEASURED_ROOM = 1
    SYNTHETIC_ROOM = 2
    CLOSE_ROOM = 3  # a device near the mouth, with faint echoes
    WIDEBAND_CODEC = 4
    NARROWBAND_CODEC = 5


@dataclass(frozen=True)
class Copies:
    """All speakers' frames end to end, with pauses between utterances."""

    levels: Array  # (copies, warps, frames, BANDS)
    is_speech: Mask
    bounds: Array  # each speaker's first frame, then the end

    def energies(self, copy: Array | int, warp: Array | int, frames: Array) -> Array:
        energies: Array = _ENERGIES.take(self.levels[copy, warp, frames])
        return energies

    @staticmethod
    def are_in(folder: Path) -> bool:
        return (folder / "labels.npz").exists()  # it is written last

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "labels.npz") as labels:
            levels = np.asarray(np.load(folder / "copies.npy", mmap_mode="r"))
            return cls(levels, labels["is_speech"], labels["bounds"])


def write_copies(
    corpus: Path,
    speakers: Sequence[BackgroundSpeaker],
    folder: Path,
    seed: int,
    advance: Callable[[], None],
) -> None:
    rooms = list(read_folder(corpus / "rooms" / "train").values())
    microphones = list(read_folder(corpus / "microphones" / "train").values())

    def copies_of(number: int) -> tuple[Array, Mask]:
        rng = np.random.default_rng([seed, number])
        made = [_copies(each, rooms, microphones, rng) for each in speakers[number].utterances()]
        advance()
        return np.concatenate([m[0] for m in made], axis=2), np.concatenate([m[1] for m in made])

    with threadpool_limits(1), ThreadPoolExecutor(process_cpu_count()) as pool:
        levels, labels = zip(*pool.map(copies_of, range(len(speakers))), strict=True)
    bounds = np.cumsum([0, *map(len, labels)])
    shape = (len(Copy), len(WARPS), int(bounds[-1]), BANDS)
    file = np.lib.format.open_memmap(folder / "copies.npy", "w+", np.uint8, shape)
    np.concatenate(levels, axis=2, out=file).flush()
    np.savez(folder / "labels.npz", is_speech=np.concatenate(labels), bounds=bounds)


def _copies(
    utterance: Samples, rooms: Sequence[Samples], microphones: Sequence[Samples], rng: Generator
) -> tuple[Array, Mask]:
    """One utterance and a pause after it, in every copy and warp; and which frames are speech."""
    spoken = _speech_frames(power_of(stft(utterance)) @ network_filters())
    is_speech = np.pad(spoken, (0, int(rng.integers(8, 36))))
    dry = np.pad(utterance, (0, len(is_speech) * HOP - len(utterance)))
    close = reverberate(dry, synthetic_room(rng, direct=rng.uniform(5, 22)))

    def on_a_device() -> Samples:
        microphone = microphones[int(rng.integers(len(microphones)))]
        heard = reverberate(dry if rng.random() < 0.6 else close, microphone)
        drive = rng.choice([0.1, 0.1, 2, 4]) / (np.abs(heard).max() + TINY)
        return np.asarray(np.tanh(drive * heard), np.float32)

    waveforms = [
        dry,
        reverberate(dry, rooms[int(rng.integers(len(rooms)))]),
        reverberate(dry, synthetic_room(rng)),
        close,
        transcode(on_a_device(), rng.choice(WIDEBAND_CODECS)),
        transcode(on_a_device(), rng.choice(NARROWBAND_CODECS)),
    ]
    power = np.stack([power_of(stft(waveform))[:-1] for waveform in waveforms])
    gain = power_ratio(rng.uniform(-3, 3)) / loud_level(power)
    mel = (power @ _FILTERS * gain).reshape(len(Copy), -1, len(WARPS), BANDS).swapaxes(1, 2)
    levels = np.clip(np.rint((decibels(mel) - _LOWEST) / _STEP), 0, 255)
    return levels.astype(np.uint8), is_speech


def _speech_frames(mel: Array) -> Mask:
    """Labels a fairly clean utterance by its energy above 150 Hz."""
    level = decibels(mel[:, BAND_CENTRES > 150].sum(axis=1))
    peak, floor = np.percentile(level, [97, 5])
    return np.asarray(level > max(peak - 30, min(floor + 6, peak - 18)))
