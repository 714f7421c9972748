"""Verifications that are scored in full, from a client that costs little."""

import json
import time
from functools import cache
from http.client import HTTPConnection
from itertools import product
from urllib.parse import urlsplit

import numpy as np
from numpy.random import Generator
from scipy.signal import resample

from benchmarks.disguises import cut
from core.audio.decoding import decode, encode_wav
from core.numerics.spectra import istft, stft
from core.units import SAMPLE_RATE, Samples, Seconds
from tests.harness import Server, audio_bytes

LENGTH = 3 * SAMPLE_RATE
# Lockout stays on, with its cost, but out of reach of the few probes that are rejected.
SETTINGS = {"lockout_failures": 1000}
_BOUNDARY = "boundary-of-the-benchmark"


def roughened(samples: Samples, rng: Generator) -> Samples:
    """With a random gain in each bin of each frame, which gives the speech a new fine texture."""
    spectra = stft(samples)
    gains = 1 + 1.3 * (rng.standard_normal(spectra.shape) + 1j * rng.standard_normal(spectra.shape))
    rough = istft(spectra * gains, len(samples))
    return np.asarray(rough * np.abs(samples).max() / np.abs(rough).max(), np.float32)


def three_seconds(name: str, pace: float = 1.0, rng: Generator | None = None) -> bytes:
    samples = decode(audio_bytes(name))
    if rng:
        samples = cut(roughened(samples, rng), rng)
    paced = resample(samples, round(len(samples) / pace))
    loud = np.flatnonzero(np.abs(paced) > 0.05 * np.abs(paced).max())
    start = (loud[0] + loud[-1] + LENGTH) // 2  # in the padded take, so that the speech is centred
    return encode_wav(np.pad(paced, LENGTH, mode="edge")[start : start + LENGTH])


@cache
def probes() -> list[bytes]:
    """Alice's takes so altered that few are replays of any of the 200 before them."""
    rng = np.random.default_rng(0)
    return [
        three_seconds(f"alice-{take}", pace, rng)
        for pace, take in product(np.linspace(0.975, 1.025, 40), range(4, 10))
    ]


class Client:
    """One connection. It stops the benchmark if a request is not scored."""

    def __init__(self, server: Server) -> None:
        self._connection = HTTPConnection(urlsplit(server.url).netloc)
        self._headers = {
            "Authorization": f"Bearer {server.admin_key}",
            "Content-Type": f"multipart/form-data; boundary={_BOUNDARY}",
        }
        self.accepted = self.scored = 0

    def verify(self, speaker_id: str, probe: int) -> Seconds:
        return self.send(speaker_id, probes()[probe % len(probes())])

    def send(self, speaker_id: str, audio: bytes, **fields: str) -> Seconds:
        part = f"--{_BOUNDARY}\r\nContent-Disposition: form-data; name="
        fields["speaker_id"] = speaker_id
        head = "".join(f'{part}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
        head += f'{part}"file"; filename="a.wav"\r\n\r\n'
        body = b"".join([head.encode(), audio, f"\r\n--{_BOUNDARY}--\r\n".encode()])
        started = time.perf_counter()
        self._connection.request("POST", "/verify", body, self._headers)
        reply = json.loads(self._connection.getresponse().read())
        seconds = time.perf_counter() - started
        if reply.get("score") is None:
            raise SystemExit(f"A request was not scored: {reply}")
        self.scored += 1
        self.accepted += reply["decision"] == "accept"
        return seconds

    def close(self) -> None:
        """The next request connects anew."""
        self._connection.close()
