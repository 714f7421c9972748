"""Passes samples through real codecs, as a telephone line or a recorder would."""

import io
import shutil
import subprocess
from collections.abc import Callable
from functools import partial

import av
import numpy as np
import soundfile

from core.audio.decoding import decode
from core.errors import SaysoError
from core.units import SAMPLE_RATE, TINY, Array, Samples

TELEPHONE_RATE = 8000
_PEAK = 0.5


def _frame(samples: Samples) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate, frame.pts = SAMPLE_RATE, 0
    return frame


def _by_ffmpeg(container: str, codec: str, rate: int, bit_rate: int, samples: Samples) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        output.mux(stream.encode(_frame(samples)))
        output.mux(stream.encode(None))
    return file.getvalue()


def _at_telephone_rate(samples: Samples) -> Array:
    resampler = av.AudioResampler("s16", rate=TELEPHONE_RATE)
    blocks = resampler.resample(_frame(samples)) + resampler.resample(None)
    return np.concatenate([block.to_ndarray()[0] for block in blocks])


def _gsm(samples: Samples) -> bytes:
    """PyAV's FFmpeg decodes GSM and AMR, but has no encoder for either."""
    file = io.BytesIO()
    pcm = _at_telephone_rate(samples)
    whole_blocks = np.pad(pcm, (0, -len(pcm) % 640))
    soundfile.write(file, whole_blocks, TELEPHONE_RATE, "GSM610", format="WAV")
    return file.getvalue()


def require_encoder(codec: str | None) -> None:
    if codec == "amr" and not shutil.which("sox"):
        raise SaysoError("missing_program", "The channel `amr` needs SoX. Install `sox`.")


def _amr(samples: Samples) -> bytes:
    require_encoder("amr")
    command = f"sox -t s16 -r {TELEPHONE_RATE} -c 1 - -t amr-nb -C 7 -"  # mode 7 is 12.2 kbit/s
    pcm = _at_telephone_rate(samples).tobytes()
    return subprocess.run(command.split(), input=pcm, capture_output=True, check=True).stdout


ENCODERS: dict[str, Callable[[Samples], bytes]] = {
    "g711": partial(_by_ffmpeg, "wav", "pcm_mulaw", TELEPHONE_RATE, 64_000),
    "g722": partial(_by_ffmpeg, "wav", "g722", SAMPLE_RATE, 64_000),
    "g723": partial(_by_ffmpeg, "wav", "g723_1", TELEPHONE_RATE, 6300),
    "g726": partial(_by_ffmpeg, "wav", "g726", TELEPHONE_RATE, 24_000),
    "gsm": _gsm,
    "amr": _amr,
    "opus_8khz": partial(_by_ffmpeg, "ogg", "libopus", TELEPHONE_RATE, 12_000),
    "opus_16kbit": partial(_by_ffmpeg, "ogg", "libopus", SAMPLE_RATE, 16_000),
    "mp3_24kbit": partial(_by_ffmpeg, "mp3", "libmp3lame", 32_000, 24_000),
    "mp3_32kbit": partial(_by_ffmpeg, "mp3", "libmp3lame", 44_100, 32_000),
    "aac_24kbit": partial(_by_ffmpeg, "mp4", "aac", SAMPLE_RATE, 24_000),
    "rate_11khz": partial(_by_ffmpeg, "wav", "pcm_s16le", 11_025, 0),
    "rate_12khz": partial(_by_ffmpeg, "wav", "pcm_s16le", 12_000, 0),
}


def transcode(samples: Samples, codec: str) -> Samples:
    """Encoded and decoded again, at the same length and level."""
    gain = np.float32(_PEAK / (np.abs(samples).max(initial=0) + TINY))
    encoded = ENCODERS[codec](np.ascontiguousarray(samples * gain, np.float32))
    decoded = decode(encoded, max_seconds=len(samples) / SAMPLE_RATE + 1)[: len(samples)]
    restored: Samples = np.pad(decoded, (0, len(samples) - len(decoded))) / gain
    return restored
