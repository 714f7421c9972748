"""Background speakers whom no model has heard: other sources, languages and whole sentences.

They have no passphrase, so this tries the voice scores alone, without the passphrase check.

python -m benchmarks.strangers CORPUS campplus.onnx
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.accuracy import table
from benchmarks.peer import Peer
from core.audio.decoding import read_audio
from core.evaluation.metrics.error_rates import equal_error_rate
from core.numerics.acoustics import add_noise
from core.training.material import background_speakers
from core.units import SAMPLE_RATE, Array, Samples
from core.verification.engine import Engine
from core.verification.methods import Method
from core.verification.trial import Trial
from core.verification.voiceprint import Voiceprint

TAKES = 4  # three enrol, and one is the probe
MIN_SAMPLES = SAMPLE_RATE
METHODS = (Method(), Method("none", "encoder"))
NOISE, SNRS = "canteen", (None, 10, 0)


def takes_by_source(corpus: Path) -> dict[str, list[list[Samples]]]:
    """Each speaker's speech, joined and cut into equal takes."""
    sources = defaultdict(list)
    for speaker in background_speakers(corpus):
        if speaker.held_out:
            speech = np.concatenate(speaker.utterances())[: TAKES * 3 * SAMPLE_RATE]
            if len(speech) >= TAKES * MIN_SAMPLES:
                sources[speaker.source].append(np.array_split(speech, TAKES))
    return sources


def figures(
    engine: Engine, voiceprints: list[Voiceprint], probes: list[Samples], peer_scores: Array
) -> list[float]:
    own = np.eye(len(probes), dtype=bool)
    trials = [engine.trial(p, each) for p in map(engine.analyse, probes) for each in voiceprints]

    def margin(trial: Trial, method: Method) -> float:
        outcome = engine.decide(trial, method)
        return -np.inf if outcome.score is None else outcome.score - outcome.threshold

    fusion, encoder = (
        np.reshape([margin(trial, method) for trial in trials], own.shape) for method in METHODS
    )
    return [
        *(equal_error_rate(scores[own], scores[~own]) for scores in (encoder, peer_scores)),
        float(np.isinf(encoder[own]).mean()),
        *(float(np.mean(margins[~own] >= 0)) for margins in (fusion, encoder)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer", type=Path, help="CAM++, from benchmarks.peer")
    options = parser.parse_args()
    engine, peer, rng = Engine(), Peer(options.peer), np.random.default_rng(0)
    noise = read_audio(options.corpus / "noise" / "test" / f"{NOISE}.ogg")
    rows = []
    for source, people in sorted(takes_by_source(options.corpus).items()):
        voiceprints = [
            engine.voiceprint(partial(list, [*map(engine.analyse, takes[:-1])])) for takes in people
        ]
        enrolled = np.array([peer.enrol(takes[:-1]) for takes in people])
        clean = [takes[-1] for takes in people]
        for snr in SNRS:
            probes = clean if snr is None else [add_noise(x, noise, snr, rng) for x in clean]
            name = f"`{source}` ({len(people)}), {'clean' if snr is None else f'{snr} dB'}"
            peer_scores = np.array([*map(peer.embed, probes)]) @ enrolled.T
            rows.append((name, figures(engine, voiceprints, probes, peer_scores)))
    heads = ["Source (speakers), %", "EER, `encoder`", "EER, CAM++", "Inconclusive"]
    print(table([*heads, *(f"Impostors passed, `{m.scorer}`" for m in METHODS)], rows))


if __name__ == "__main__":
    main()
