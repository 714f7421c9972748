"""One recording against one voiceprint: the evidence, before any calibration."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from core.cache import Cache
from core.calibration.evidence import Evidence, Input
from core.enhancement.interface import Dictionaries, enhancer
from core.enhancement.noises import NoiseLibrary
from core.features.power_spectra import PowerSpectra
from core.features.recording import Recording
from core.numerics.spectra import istft, stft
from core.scoring.interface import Scorer, Use, Utterance
from core.units import TINY, Mask, Samples, Seconds
from core.verification.enrolment import DICTIONARY, MATCHED_ENHANCER, matched
from core.verification.methods import Method
from core.verification.summary import quality_measures
from core.verification.voiceprint import Voiceprint

MIN_SPEECH: Seconds = 0.4


class Trial:
    """Work that depends on the claim is kept here, and work that does not on the recording."""

    def __init__(
        self,
        scorers: Mapping[str, Scorer],
        noises: NoiseLibrary,
        probe: Recording,
        voiceprint: Voiceprint,
    ) -> None:
        self._scorers, self._noises, self._voiceprint = scorers, noises, voiceprint
        self._cache = Cache()
        self.quality = probe.quality
        self.measures = quality_measures(voiceprint.summary, probe)
        self._probe = probe.in_band(self.measures.band)

    @property
    def has_speech(self) -> bool:
        """Decided before enhancing: the claimed dictionary pulls any sound towards its speaker."""
        return self.quality.speech_seconds >= MIN_SPEECH

    def evidence(self, method: Method, inputs: Iterable[Input]) -> Evidence:
        scores: dict[str, float] = {}
        if self.has_speech:
            active = self.quality.mel_snr_db < enhancer(method.enhancer).idle_from
            through = {each: method if active and each.enhanced else None for each in inputs}
            names = {each: self._part_name(each.scorer, how) for each, how in through.items()}
            parts = self._voiceprint.parts([*names.values()], self.measures.band)
            for each, how in through.items():
                utterance = self._utterance(how)
                score = partial(self._scorers[each.scorer].score, parts[names[each]], utterance)
                found = self._cache.get((names[each], utterance.spectra), score)
                scores |= {each.key(name): value for name, value in found.items()}
        return Evidence.model_construct(quality=self.measures, scores=scores)

    def enhanced_audio(self, method: Method) -> Samples:
        probe = self._probe
        if not self.has_speech:
            return probe.samples
        enhanced = self._enhance(method, np.ones(len(probe.power), bool)).audible()
        gains = np.sqrt(enhanced / (probe.power + TINY))
        return istft(stft(probe.samples) * gains, len(probe.samples))

    def _part_name(self, scorer: str, through: Method | None) -> str:
        is_matched = through is not None and through.enhancer == MATCHED_ENHANCER
        return (
            matched(scorer)
            if is_matched and Use.ENHANCED_FUSION in self._scorers[scorer].uses
            else scorer
        )

    def _utterance(self, through: Method | None) -> Utterance:
        if through is None:
            return Utterance.unenhanced(self._probe)
        cache = self._cache if enhancer(through.enhancer).depends_on_claim else self._probe.cache
        enhance = partial(self._enhance, through, self._probe.scored)
        return Utterance(self._probe, cache.get((through.enhancer, through.noise), enhance))

    def _enhance(self, method: Method, frames: Mask) -> PowerSpectra:
        dictionaries = Dictionaries(
            speech=lambda: self._voiceprint.parts([DICTIONARY], self.measures.band)[DICTIONARY][
                "atoms"
            ],
            noise=partial(self._noises.atoms, method.noise, self._probe),
        )
        return enhancer(method.enhancer).enhance(self._probe, frames, dictionaries)
