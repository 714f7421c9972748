"""A further speaker encoder: an ONNX file as WeSpeaker or 3D-Speaker publish it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.errors import SaysoError
from core.numerics.inference import Network
from core.numerics.model_files import digest
from core.scoring.encoder_source import locate
from core.scoring.interface import Resources, Scorer, Scores, Use, Utterance
from core.units import SAMPLE_RATE, TINY, Array, Arrays, Samples, unit_length

BANDS = 80
# 200 Kaldi frames. CAM++ pools over stretches of 200, and its exports differ on a partial one.
SIGNATURE_LENGTH = 400 + 199 * 160
SHORTEST = SAMPLE_RATE // 4  # the networks stride over time, and pool a deviation from what is left
_COPIES = 2  # of the noisy copies, since each embedding is slow


@dataclass(frozen=True)
class Convention:
    """How a toolkit feeds Kaldi's filter bank."""

    window: str
    full_scale: float


WESPEAKER = Convention("hamming", 32768.0)  # wespeaker/bin/infer_onnx.py
THREE_D_SPEAKER = Convention("povey", 1.0)  # speakerlab/process/processor.py


def filter_bank(samples: Samples, convention: Convention) -> Array:
    """Kaldi's log mel energies without dither, less their mean. Shape: (frames, BANDS)."""
    import kaldi_native_fbank  # a start without this encoder should not pay for it

    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = convention.window
    options.mel_opts.num_bins = BANDS
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(SAMPLE_RATE, (samples * convention.full_scale).tolist())
    bank.input_finished()
    energies = np.stack([bank.get_frame(index) for index in range(bank.num_frames_ready)])
    centred: Array = energies - energies.mean(axis=0)
    return centred


def load(resources: Resources) -> Scorer | None:
    return PretrainedEncoder(resources.encoder) if resources.encoder else None


class PretrainedEncoder(Scorer):
    """Scores by cosine.

    `signature` is the embedding of a fixed signal. It tells one network from another where the
    file's `digest` cannot, since two exports of the same weights differ as files.
    """

    uses = Use.FUSION | Use.VOICE
    anticipates_noise = True

    def __init__(self, source: str) -> None:
        path = locate(source)
        try:
            content = path.read_bytes()
            self.digest, self._network = digest(content), Network(content)
            # WeSpeaker's exporter names its input so; 3D-Speaker's exports have `feature` or `x`.
            from_wespeaker = self._network.input_name == "feats"
            self._convention = WESPEAKER if from_wespeaker else THREE_D_SPEAKER
            signature = self.embed(_signature_signal())
            shorter = self.embed(_signature_signal()[:SHORTEST])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise _unusable(source, str(error).strip(". \n")) from error
        if signature.ndim != 1 or shorter.shape != signature.shape:
            raise _unusable(source, "its output is not one vector for each recording")
        if not np.isclose(np.linalg.norm(signature), 1):
            raise _unusable(source, "its output is zero or not a number")
        self.signature = signature.tolist()

    def enrol(self, takes: Sequence[Utterance], copies: Sequence[Utterance]) -> Arrays:
        embeddings = [*map(self._embedding, [*takes, *copies[:_COPIES]])]
        return {"embedding": unit_length(np.mean(embeddings, axis=0))}

    def score(self, enrolled: Arrays, probe: Utterance) -> Scores:
        return {"": float(enrolled["embedding"] @ self._embedding(probe))}

    def _embedding(self, utterance: Utterance) -> Array:
        recording = utterance.recording
        return recording.cache.get(self, lambda: self.embed(recording.spoken))

    def embed(self, samples: Samples) -> Array:
        """A vector of length one, whatever the recording's level."""
        # Without this, a quiet recording would sink below the floor under Kaldi's logarithm.
        return self.embed_unscaled(samples / (np.abs(samples).max(initial=0) + TINY))

    def embed_unscaled(self, samples: Samples) -> Array:
        """The embedding exactly as the encoder's own toolkit computes it."""
        repeated = np.resize(samples, max(len(samples), SHORTEST))
        features = filter_bank(repeated, self._convention)
        return unit_length(self._network(features)[0])


def _signature_signal() -> Samples:
    """A gliding vowel. Calibrations are tied to it, so it must never change."""
    time = np.arange(SIGNATURE_LENGTH) / SAMPLE_RATE
    pitch = 120 + 25 * np.sin(2 * np.pi * 0.7 * time)
    harmonics = np.arange(1, 55)[:, None]
    formants = (500 + 200 * np.sin(9 * time), 1500 + 500 * np.cos(7 * time), 2600, 3700)
    gains = sum(1 / (1 + ((harmonics * pitch - formant) / 120) ** 2) for formant in formants)
    voice = (gains * np.sin(2 * np.pi * harmonics * np.cumsum(pitch) / SAMPLE_RATE)).sum(axis=0)
    return np.asarray(voice * (1.1 + np.sin(2 * np.pi * 3 * time)), dtype=np.float32)


def _unusable(source: str, cause: str) -> SaysoError:
    return SaysoError(
        "bad_encoder",
        f"The encoder {source!r} cannot be used: {cause}. Sayso needs an ONNX file as WeSpeaker "
        f"or 3D-Speaker export it, from (batch, any number of frames, {BANDS}) filter-bank "
        "features to (batch, size) embeddings.",
    )
