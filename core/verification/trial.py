"""One recording against one voiceprint: the evidence, before any calibration."""

from functools import partial

import numpy as np

from core.enhancement import Dictionaries
from core.enhancement.noises import NoiseLibrary
from core.enhancement.registry import ENHANCE, SPEAKER_DEPENDENT
from core.features.cepstra import PowerSpectra, unenhanced
from core.features.recording import CLEAN, Memo, Recording
from core.numerics.spectra import istft, stft
from core.scoring.pretrained import PretrainedEncoder
from core.units import TINY, Arrays, Mask, Samples, Seconds
from core.verification.methods import Method
from core.verification.model_set import ModelSet
from core.verification.voiceprint import Voiceprint

MIN_SPEECH: Seconds = 0.4


class Trial(Memo):
    """Work that depends on the claim is kept here, and work that does not on the recording."""

    def __init__(
        self,
        models: ModelSet,
        noises: NoiseLibrary,
        pretrained: PretrainedEncoder | None,
        probe: Recording,
        voiceprint: Voiceprint,
    ) -> None:
        super().__init__()
        self._models, self._noises, self._pretrained = models, noises, pretrained
        self._voiceprint = voiceprint
        self._summary = voiceprint.part("summary")
        self.quality = probe.quality
        self._narrow = self.quality.narrowband or bool(self._summary["narrowband"])
        self._probe = probe.narrowed if self._narrow else probe

    @property
    def has_speech(self) -> bool:
        """Decided before enhancing: the claimed dictionary pulls any sound towards its speaker."""
        return min(self.quality.speech_seconds, self._probe.quality.speech_seconds) >= MIN_SPEECH

    def circumstances(self) -> dict[str, float]:
        return {
            "clarity": self.quality.mel_snr_db,
            "speech_seconds": self.quality.speech_seconds,
            "enrolled_clarity": float(self._summary["clarity"]),
            "enrolled_seconds": float(self._summary["speech_seconds"]),
            "enrolled_narrowband": float(self._summary["narrowband"]),
            "narrowband": float(self._narrow),
            "decay_lost": float(self._summary["decay"]) - self.quality.decay_db,
        }

    def phrase(self) -> dict[str, float]:
        template = self._part("phrase")["template"]
        return self.once("phrase", partial(self._models.aligner.measure, template, self._probe))

    def scores(self, method: Method) -> dict[str, float]:
        """The scorer's one score; for `fusion`, those that it combines."""
        if method.scorer != "fusion":
            return {method.scorer: self._score(method)}
        scores = {
            "encoder": self._score(Method("none", "encoder")),
            "alignment": self.phrase()["alignment"],
            "gmm": self._score(Method("none", "gmm")),
            "ivector": self._score(Method(method.enhancer, "ivector", method.noise)),
        }
        if self._pretrained:
            heard = self._probe.once(
                self._pretrained, partial(self._pretrained.embed, self._probe.spoken)
            )
            scores["pretrained"] = float(heard @ self._part("pretrained")["embedding"])
        return scores

    def evidence(self, method: Method) -> dict[str, float]:
        return self.circumstances() | self.phrase() | self.scores(method)

    def enhanced_audio(self, method: Method) -> Samples:
        probe = self._probe
        if not self.has_speech:
            return probe.samples
        enhanced = self._enhance(method, np.ones(len(probe.power), bool)).audible()
        gains = np.sqrt(enhanced / (probe.power + TINY))
        return istft(stft(probe.samples) * gains, len(probe.samples))

    def _score(self, method: Method) -> float:
        if method.enhancer == "nnsc" and self.quality.mel_snr_db >= CLEAN:
            method = Method("none", method.scorer)  # there is nothing to remove, only to distort
        matched = (method.enhancer, method.scorer) == ("nnsc", "ivector")
        enrolled = self._part("ivector.nnsc" if matched else method.scorer)
        back_end = self._models.back_ends[method.scorer]
        return self.once(method, lambda: back_end.score(enrolled, self._enhanced(method)))

    def _enhanced(self, method: Method) -> PowerSpectra:
        if method.enhancer == "none":
            return unenhanced(self._probe)
        enhance = partial(self._enhance, method, self._probe.scored)
        if method.enhancer in SPEAKER_DEPENDENT:
            return self.once((method.enhancer, method.noise), enhance)
        return self._probe.once(method.enhancer, enhance)

    def _enhance(self, method: Method, frames: Mask) -> PowerSpectra:
        dictionaries = Dictionaries(
            speech=lambda: self._part("dictionary")["atoms"],
            noise=partial(self._noises.atoms, method.noise, self._probe),
        )
        return ENHANCE[method.enhancer](self._probe, frames, dictionaries)

    def _part(self, name: str) -> Arrays:
        return self._voiceprint.part(name, narrow=self._narrow)
