"""The papers' figures that look at dictionaries and spectra, and not at error rates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from benchmarks.replication import published
from core.enhancement import hard_ss, soft_ss
from core.enhancement.subtraction import subtracted
from core.errors import SaysoError
from core.evaluation.corpora.corpus import Corpus, Enrolment
from core.numerics.acoustics import add_noise
from core.numerics.spectra import mel_filters, power_of, stft
from core.scoring import gmm_mel
from core.units import Array, Decibels, Samples, Spectrogram, decibels, unit_length
from core.verification.engine import Engine
from core.verification.methods import Enhancer, Method
from core.verification.voiceprint import Voiceprint

SAMPLE_SIZE = 40
DISTORTION_RANGE: Decibels = 40.0


@dataclass(frozen=True)
class Signals:
    probes: int
    speech_atom: Array
    noise_atoms: dict[str, Array]
    spectrograms: dict[str, Spectrogram]
    distortion: dict[Enhancer, Decibels]
    feature_snrs: dict[str, list[Decibels]]

    def similarity(self) -> dict[str, float]:
        speech = unit_length(self.speech_atom)
        return {name: float(unit_length(atom) @ speech) for name, atom in self.noise_atoms.items()}


def analyse(engine: Engine, corpus: Corpus) -> Signals:
    if missing := [noise for noise in published.NOISES if noise not in corpus.noises]:
        raise SaysoError("bad_corpus", f"The corpus lacks the noises {', '.join(missing)}.")
    rng = np.random.default_rng(0)
    probes = {(take.speaker, take.phrase): take for take in corpus.probes}
    pairs = [
        (probe, enrolment)
        for enrolment in corpus.enrolments
        if (probe := probes.get((enrolment.takes[0].speaker, enrolment.takes[0].phrase)))
        and probe not in enrolment.takes
    ]
    pairs = [pairs[index] for index in rng.permutation(len(pairs))[:SAMPLE_SIZE]]
    clean = [engine.analyse(probe.load()).samples for probe, _ in pairs]
    voiceprints = [_voiceprint(engine, enrolment) for _, enrolment in pairs]
    in_fan = [
        _spectrograms(engine, speech, add_noise(speech, corpus.noises["fan"], 0, rng), voiceprint)
        for speech, voiceprint in zip(clean, voiceprints, strict=True)
    ]
    return Signals(
        probes=len(pairs),
        speech_atom=_mean_atom(
            np.vstack([v.parts(["dictionary"])["dictionary"]["atoms"] for v in voiceprints])
        ),
        noise_atoms={n: _mean_atom(engine.noises.dictionaries[n]) for n in published.NOISES},
        spectrograms=in_fan[0],
        distortion={
            enhancer: float(np.mean([_distance(each["clean"], each[enhancer]) for each in in_fan]))
            for enhancer in published.COLUMNS
        },
        feature_snrs=_feature_snrs(clean, corpus.noises["white"], rng),
    )


def _voiceprint(engine: Engine, enrolment: Enrolment) -> Voiceprint:
    return engine.voiceprint(lambda: [engine.analyse(take.load()) for take in enrolment.takes])


def _mean_atom(dictionary: Array) -> Array:
    return np.asarray(unit_length(dictionary).mean(axis=0))


def _spectrograms(
    engine: Engine, clean: Samples, noisy: Samples, voiceprint: Voiceprint
) -> dict[str, Spectrogram]:
    """Each at the level where it best matches the clean speech."""
    probe = engine.analyse(noisy)
    versions = {"clean": clean}
    for enhancer in published.COLUMNS:
        enhanced = engine.enhance(probe, voiceprint, Method(enhancer, "ivector", "fan"))
        versions[enhancer] = enhanced * (clean @ clean) / (enhanced @ clean)
    return {name: power_of(stft(samples)) for name, samples in versions.items()}


def _distance(clean: Spectrogram, processed: Spectrogram) -> Decibels:
    """The root-mean-square difference in level, over the bins that hold speech."""
    levels = decibels(clean)
    speech = levels > levels.max() - DISTORTION_RANGE
    return float(np.sqrt(np.mean(np.square(decibels(processed) - levels)[speech])))


def _feature_snrs(
    recordings: Sequence[Samples], white: Samples, rng: Generator
) -> dict[str, list[Decibels]]:
    weights = np.square(mel_filters(gmm_mel.FEATURES.bands, 0.0, gmm_mel.FEATURES.edges[1]))
    weights /= weights.sum(axis=0)  # Padilla and Quatieri, eq. 6

    def at(clean: Samples, snr: Decibels) -> list[Decibels]:
        noisy = add_noise(clean, white, snr, rng)
        power, noise = power_of(stft(noisy)), power_of(stft(noisy - clean)).mean(axis=0)
        true = power_of(stft(clean)) @ weights
        estimates = (
            subtracted(power @ weights, noise @ weights, hard_ss.EXCESS),
            subtracted(power, noise, soft_ss.EXCESS) @ weights,
        )
        errors = (np.square(estimate - true).mean(axis=0) for estimate in estimates)
        return [float(np.mean(10 * np.log10(true.var(axis=0) / error))) for error in errors]

    snrs = [[at(clean, snr) for snr in published.SUBTRACTION_SNRS] for clean in recordings]
    hard, soft = np.mean(snrs, axis=0).T.tolist()
    return {"hard_ss": hard, "soft_ss": soft}
