"""Sets the noise check's verdicts beside what real impostors achieve with each dictionary.

python -m benchmarks.noise_check CORPUS
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import sawtooth

from core.audio.decoding import read_audio
from core.enhancement.noises import learn_noise_dictionary
from core.evaluation.corpora.conditions import Condition
from core.evaluation.corpora.manifest import Selection, load_corpus
from core.evaluation.trials import Evaluator
from core.units import SAMPLE_RATE, Array, Samples
from core.verification.engine import Engine
from core.verification.methods import Method
from core.verification.noise_check import DICTIONARY_ENHANCERS, SNRS, TOLERANCE, NoiseCheck

SITES = ("aircon", "airport", "copier", "tap", "music1")
BUZZES = ((80, 300), (150, 350), (100, 600))
LENGTH = 20 * SAMPLE_RATE
RATE = 0.05  # lenient, so that a few hundred trials show a change
PROBES, IMPOSTORS = 24, 4


def talkers(corpus: Path, count: int) -> Samples:
    """Speech offered as noise."""
    paths = sorted((corpus / "background" / "librispeech").iterdir())[::7][: 5 * count]
    tracks = [np.concatenate([*map(read_audio, paths[n::count])]) for n in range(count)]
    return np.asarray(sum(np.resize(track / track.std(), LENGTH) for track in tracks))


def buzz(lowest: float, highest: float) -> Samples:
    """Rises through a voice's pitches as an engine does, so that its atoms can explain vowels."""
    cycles = np.cumsum(np.geomspace(lowest, highest, LENGTH)) / SAMPLE_RATE
    return np.asarray(sawtooth(2 * np.pi * cycles), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    folder = parser.parse_args().corpus
    sounds = {name: read_audio(folder / "noise" / "extra" / f"{name}.ogg") for name in SITES}
    sounds |= {f"{count} talking": talkers(folder, count) for count in (1, 2)}
    sounds |= {f"buzz, {low} to {high} Hz": buzz(low, high) for low, high in BUZZES}
    sounds = {name: sound[:LENGTH] for name, sound in sounds.items()}
    learnt = {name: learn_noise_dictionary(sound) for name, sound in sounds.items()}
    check = NoiseCheck(Engine())
    engine = Engine(false_accept_rate=RATE, site_noises=learnt)
    corpus = load_corpus(folder, Selection(tuning=True))
    phrases = sorted(
        {take.phrase for take in corpus.probes if take.group == corpus.probes[0].group}
    )
    probes = [take for take in corpus.probes if take.phrase in phrases[:2]]
    corpus = replace(
        corpus,
        probes=tuple(probes[:: len(probes) // PROBES]),
        noises={**corpus.noises, **sounds},
    )
    evaluator = Evaluator(engine, corpus, impostors=IMPOSTORS, wrong_phrase=False)

    def margins(name: str) -> Array:
        """Real impostors' scores less the threshold. Shape: (SNRs, enhancers, trials)."""
        methods = [Method(enhancer, "ivector", name) for enhancer in DICTIONARY_ENHANCERS]
        runs = [evaluator.run(Condition(name, snr), methods).values() for snr in SNRS]
        every = np.array(
            [[(t.score - t.threshold)[t.kind == "impostor"] for t in run] for run in runs]
        )
        return np.where(np.isfinite(every), every, np.nan)  # a refused trial has no score

    bundled = [margins(name) for name in engine.models.noises]
    closest = np.nanmean(bundled, axis=3).max(axis=0)
    passed = ", ".join(f"{np.mean(each >= 0):.1%}" for each in bundled)
    print(f"At thresholds set for {RATE:.0%}, the bundled dictionaries pass {passed}.\n")
    print("| Dictionary | Verdict | Excess, in two draws | Real impostors' excess | Passed |")
    print("|---" * 5 + "|")
    for name, dictionary in learnt.items():
        first, second = (check.excess(name, dictionary, sounds[name], seed) for seed in (0, 1))
        real = margins(name)
        print(
            f"| {name} | {'refused' if first > TOLERANCE else 'kept'} "
            f"| {first:+.3f}, {second:+.3f} | {np.max(np.nanmean(real, axis=2) - closest):+.3f} "
            f"| {np.mean(real >= 0):.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
