"""Ways to alter a stolen recording before replaying it."""

import io
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, reduce

import av
import av.filter
import numpy as np
from numpy.random import Generator
from scipy import signal

from core.audio.decoding import decode
from core.numerics.acoustics import TELEPHONE_BAND, add_noise, reverberate
from core.units import SAMPLE_RATE, Decibels, Samples

Disguise = Callable[[Samples, Generator], Samples]


def transcode(samples: Samples, container: str, codec: str, rate: int, bit_rate: int) -> Samples:
    scaled = (0.7 * samples / np.abs(samples).max()).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(scaled[None], format="flt", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return decode(file.getvalue())


def trim(samples: Samples, rng: Generator) -> Samples:
    """Cuts up to a quarter of a second from each end, by any number of samples."""
    start, end = rng.integers(1, SAMPLE_RATE // 4, 2)
    return samples[start:-end]


def filtered(samples: Samples, *filters: tuple[str, str]) -> Samples:
    """Through the FFmpeg filters that PyAV carries, each a name and its arguments."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=SAMPLE_RATE, format="flt", layout="mono")
    chain = [*filters, ("aformat", f"flt:{SAMPLE_RATE}"), ("abuffersink", None)]
    graph.link_nodes(source, *(graph.add(*each) for each in chain)).configure()
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    graph.push(frame)
    graph.push(None)
    parts = []
    with suppress(av.EOFError):
        while isinstance(pulled := graph.pull(), av.AudioFrame):
            parts.append(pulled.to_ndarray()[0])
    return np.concatenate(parts)


def at_speed(samples: Samples, factor: float) -> Samples:
    return filtered(samples, ("asetrate", str(round(SAMPLE_RATE * factor))))


def at_tempo(samples: Samples, factor: float) -> Samples:
    return filtered(samples, ("atempo", str(factor)))


def at_pitch(samples: Samples, factor: float) -> Samples:
    return at_tempo(at_speed(samples, factor), 1 / factor)


def piped(command: str, samples: Samples) -> Samples:
    scaled = (0.5 * samples / np.abs(samples).max()).astype(np.float32)
    done = subprocess.run(command.split(), input=scaled.tobytes(), capture_output=True, check=True)
    return np.frombuffer(done.stdout, np.float32)


def sox(effect: str, samples: Samples, factor: float) -> Samples:
    raw = f"-t f32 -r {SAMPLE_RATE} -c 1 -"
    effect = effect.format(factor=factor, cents=1200 * np.log2(factor))
    return piped(f"sox {raw} {raw} {effect}", samples)


def rubberband(options: str, samples: Samples, factor: float) -> Samples:
    """A phase vocoder, which the ffmpeg program has and PyAV lacks."""
    raw = f"-f f32le -ar {SAMPLE_RATE} -ac 1"
    return piped(f"ffmpeg {raw} -i - -af rubberband={options.format(factor)} {raw} -", samples)


def cut(samples: Samples, rng: Generator) -> Samples:
    """Takes out one to five stretches of 5 to 80 ms, each from where the speech is loud."""
    loud = np.flatnonzero(np.abs(samples) > 0.1 * np.abs(samples).max())
    kept = np.ones(len(samples), bool)
    for start in rng.choice(loud, rng.integers(1, 6)):
        kept[start : start + rng.integers(80, 1280)] = False
    return samples[kept]


def by_chance(edit: Callable[[Samples, float], Samples]) -> Disguise:
    """By up to 10% either way. One time in four it is the full 10%."""
    return lambda samples, rng: edit(samples, 1 + np.clip(rng.uniform(-0.4, 0.4) / 3, -0.1, 0.1))


def in_turn(*steps: Disguise) -> Disguise:
    return lambda samples, rng: reduce(lambda so_far, step: step(so_far, rng), steps, samples)


def telephone(samples: Samples, _: Generator) -> Samples:
    """A causal filter, which turns the phases as a real line does, then G.711 at 8 kHz."""
    line = signal.butter(4, TELEPHONE_BAND, "bandpass", fs=SAMPLE_RATE, output="sos")
    return transcode(signal.sosfilt(line, samples), "wav", "pcm_mulaw", 8000, 64_000)


def noisy(noise: Samples, snr: Decibels, samples: Samples, rng: Generator) -> Samples:
    return add_noise(samples, noise, snr, rng)


def disguises(noises: Mapping[str, Samples]) -> dict[str, Disguise]:
    """Those that leave timing and pitch alone."""
    return {
        "gain -30 dB, inverted": lambda samples, _: samples * -0.03,
        "gain until it clips": lambda samples, _: np.clip(4 * samples / samples.max(), -1, 1),
        "MP3 32 kbit/s": lambda samples, _: transcode(samples, "mp3", "libmp3lame", 16000, 32_000),
        "AAC 32 kbit/s": lambda samples, _: transcode(samples, "mp4", "aac", 16000, 32_000),
        "Opus 24 kbit/s": lambda samples, _: transcode(samples, "ogg", "libopus", 16000, 24_000),
        "Opus 12 kbit/s": lambda samples, _: transcode(samples, "ogg", "libopus", 16000, 12_000),
        "telephone": telephone,
        **{
            f"{name} {snr} dB": partial(noisy, noise, snr)
            for name, noise in noises.items()
            for snr in (10, 0)
        },
    }


def edits() -> dict[str, Disguise]:
    """Of timing and pitch, by PyAV alone."""
    speed, tempo, pitch = map(by_chance, (at_speed, at_tempo, at_pitch))
    return {
        "speed, asetrate": speed,
        "tempo, atempo": tempo,
        "pitch, asetrate and atempo": pitch,
        "cuts": cut,
        "speed and cuts": in_turn(speed, cut),
        "tempo, pitch and cuts": in_turn(tempo, pitch, cut),
    }


def edits_by_programs() -> dict[str, Disguise]:
    """Of timing and pitch, by the sox and ffmpeg programs."""
    return {
        "speed, sox": by_chance(partial(sox, "speed {factor}")),
        "tempo, sox": by_chance(partial(sox, "tempo {factor}")),
        "pitch, sox": by_chance(partial(sox, "pitch {cents}")),
        "tempo, Rubber Band": by_chance(partial(rubberband, "tempo={}")),
        "pitch, Rubber Band": by_chance(partial(rubberband, "pitch={}")),
        "pitch but not formants, Rubber Band": by_chance(
            partial(rubberband, "pitch={}:formant=preserved")
        ),
    }


def harder_disguises(noises: Mapping[str, Samples], room: Samples) -> dict[str, Disguise]:
    """Those that mark the check's limits."""

    def edit(samples: Samples, rng: Generator) -> Samples:
        return by_chance([at_speed, at_tempo, at_pitch][rng.integers(3)])(samples, rng)

    def any_noise(snr: Decibels, samples: Samples, rng: Generator) -> Samples:
        return noisy([*noises.values()][rng.integers(len(noises))], snr, samples, rng)

    def aloud(samples: Samples, _: Generator) -> Samples:
        return reverberate(samples, room)

    return {
        "through a room": aloud,
        "through a room, and noise 20 dB": in_turn(aloud, partial(any_noise, 20)),
        "an edit, and a room": in_turn(edit, aloud),
        "an edit, and telephone": in_turn(edit, telephone),
        **{
            f"an edit, and {codec}": in_turn(edit, disguises({})[codec])
            for codec in ("MP3 32 kbit/s", "Opus 24 kbit/s", "Opus 12 kbit/s")
        },
        **{
            f"an edit, and noise {snr} dB": in_turn(edit, partial(any_noise, snr))
            for snr in (20, 10)
        },
    }
