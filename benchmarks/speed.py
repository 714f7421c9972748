"""Times verification, enrolment and each enhancer beside the peer, in turns, on one core.

taskset -c 0 python -m benchmarks.speed CORPUS campplus.onnx
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peer import Peer
from benchmarks.scaling.load import LENGTH, SETTINGS, Client
from benchmarks.solvers import race_activations, race_learning, timed
from core.audio.decoding import encode_wav
from core.enhancement import ENHANCERS
from core.enhancement.interface import Dictionaries, enhancer
from core.enhancement.nnsc_basic import learn_speech_dictionary
from core.evaluation.corpora.corpus import Corpus, Take
from core.evaluation.corpora.manifest import Selection, load_corpus
from core.numerics.acoustics import add_noise
from core.units import Samples, Seconds
from core.verification.engine import Engine
from tests.harness import Server, temporary_deployment

Timing = tuple[str, Seconds, Seconds]  # a row's name, our time and the peer's

VERIFICATIONS = {
    "`/verify`": {},
    "`/verify`, nnsc and ivector": {"enhancer": "nnsc", "scorer": "ivector"},
}


@dataclass(frozen=True)
class Person:
    name: str
    takes: list[Samples]
    probes: list[Samples]  # in canteen noise at 15 dB


def people(engine: Engine, corpus: Corpus, count: int) -> list[Person]:
    """Only those who can enrol, since a refusal is quick and would flatter the times."""
    rng = np.random.default_rng(0)

    def three_seconds(take: Take) -> Samples:
        samples = take.load()
        return np.pad(samples, (0, LENGTH), mode="reflect")[:LENGTH]

    found: list[Person] = []
    for index in rng.permutation(len(corpus.enrolments)):
        takes = corpus.enrolments[index].takes
        who = takes[0].speaker, takes[0].phrase
        own = [take for take in corpus.probes if (take.speaker, take.phrase) == who][:5]
        if len(own) == 5 and len(found) < count:
            noise = corpus.noises["canteen"]
            probes = [add_noise(three_seconds(take), noise, 15, rng) for take in own]
            person = Person("-".join(who), [*map(three_seconds, takes)], probes)
            if not engine.take_faults(
                [*map(engine.analyse, person.takes)], [t.name for t in takes]
            ):
                found.append(person)
    return found


def over_http(server: Server, peer: Peer, person: Person) -> Iterator[Timing]:
    def enrol(speaker_id: str, files: Sequence[bytes]) -> None:
        server.enroll(speaker_id, files).raise_for_status()

    with closing(Client(server)) as client:
        for index, (row, fields) in enumerate(VERIFICATIONS.items()):
            speaker_id = f"{person.name}-{index}"  # each has heard none of the probes
            ours = timed(partial(enrol, speaker_id, [*map(encode_wav, person.takes)]))
            yield "`/enroll`", ours, timed(partial(peer.enrol, person.takes))
            for probe in person.probes:
                ours = client.send(speaker_id, encode_wav(probe), **fields)
                yield row, ours, timed(partial(peer.embed, probe))
        short, long = (encode_wav(np.tile(person.probes[0][::-1], times)) for times in (1, 10))
        yield "30 s against 3 s", client.send(speaker_id, long), client.send(speaker_id, short)


def in_process(engine: Engine, peer: Peer, person: Person) -> Iterator[Timing]:
    takes = [*map(engine.analyse, person.takes)]
    speech, probe = learn_speech_dictionary(takes), engine.analyse(person.probes[0])
    noise, frames = engine.noises.atoms("auto", probe), np.ones(len(probe.power), bool)
    embedding = timed(partial(peer.embed, person.probes[0]))
    for name in ENHANCERS:
        if name != "none":
            work = partial(
                enhancer(name).enhance, probe, frames, Dictionaries(lambda: speech, lambda: noise)
            )
            yield f"Enhancer `{name}`", timed(work), embedding
    race = race_activations(np.sqrt(probe.power), np.vstack([speech, noise]))
    yield "Activations against scikit-learn", race.ours, race.theirs
    race = race_learning(np.sqrt(np.vstack([take.power[take.speech] for take in takes])))
    yield "Dictionary learning against scikit-learn", race.ours, race.theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("peer", type=Path, help="CAM++, from benchmarks.peer")
    parser.add_argument("--split", default="test")
    parser.add_argument("--people", type=int, default=40)
    options = parser.parse_args()
    peer, engine = Peer(options.peer), Engine()
    corpus = load_corpus(options.corpus, Selection(options.split))
    first, *others = people(engine, corpus, options.people + 1)
    with temporary_deployment(None) as deployment:
        server = deployment.start(**SETTINGS)
        with threadpool_limits(1):
            list(over_http(server, peer, first))  # warms both up
            timings = [each for person in others for each in over_http(server, peer, person)]
            timings += [each for person in others[:5] for each in in_process(engine, peer, person)]
    rows = defaultdict(list)
    for name, *pair in timings:
        rows[name].append(pair)
    print("| Work | Runs | Median, ms | p99, ms | Against, ms | Ratio |\n" + "|---" * 6 + "|")
    for name, pairs in rows.items():
        (ours, theirs), (slowest, _) = 1000 * np.percentile(pairs, [50, 99], axis=0)
        figures = f"{ours:.1f} | {slowest:.1f} | {theirs:.1f} | {ours / theirs:.3f}"
        print(f"| {name} | {len(pairs)} | {figures} |")


if __name__ == "__main__":
    main()
