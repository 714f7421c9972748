"""How often the replay check misses a replay, how often it flags a new take, and what it costs.

    python -m benchmarks.replay CORPUS --split test --every 6

It needs sox, and an ffmpeg with Rubber Band.

Nobody in the corpus said a phrase 200 times. So each new take is checked against the 200 other real
takes that are most like it: its speaker's takes of the phrase, then their other phrases, then other
speakers. The other rows are for every Nth phrase. There the speaker's takes of the phrase are
repeated to fill the 200, which is the worst case for the shortlists.
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, cycle, groupby, islice, product
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from rich.progress import track

from benchmarks.disguises import (
    disguises,
    edits,
    edits_by_programs,
    harder_disguises,
    trim,
)
from core.audio.decoding import read_audio, read_folder
from core.features.recording import Recording
from core.numerics.acoustics import add_noise
from core.units import SAMPLE_RATE, Decibels, Samples
from core.verification.engine import Engine
from core.verification.replay import fingerprint, is_replay, replay_scores

KNOWN = 200
analyse = Engine().analyse


type Results = Iterator[tuple[str, float]]
type Digits = dict[int, Samples]


class Phrase(NamedTuple):
    group: str
    speaker: str
    words: str


def rows_of(table: Path, split: str) -> list[dict[str, str]]:
    with table.open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["split"] == split]


def takes_by_phrase(corpus: Path, split: str) -> dict[Phrase, list[Path]]:
    """Each speaker's takes of a phrase, where there are several."""
    takes = defaultdict(list)
    for row in rows_of(corpus / "phrases.csv", split) + rows_of(corpus / "sessions.csv", split):
        takes[Phrase(row["group"], row["speaker"], row["phrase"])].append(corpus / row["path"])
    return {phrase: paths for phrase, paths in takes.items() if len(paths) > 1}


def digits_by_speaker(corpus: Path, split: str) -> Iterator[list[tuple[Samples, Digits]]]:
    """Each speaker's takes of the ten digits: whole, and digit by digit."""
    for _, own in groupby(rows_of(corpus / "digits.csv", split), itemgetter("speaker")):
        takes = []
        for path, rows in groupby(own, itemgetter("path")):
            whole, digits = read_audio(corpus / path), {}
            for row in rows:
                start, end = (round(float(row[edge]) * SAMPLE_RATE) for edge in ("start", "end"))
                digits[int(row["digit"])] = whole[start:end]
            takes.append((whole, digits))
        yield takes


def pasted(takes: Sequence[Digits], rng: Generator) -> Samples:
    """Six digits in any order, each from any of the takes."""
    return np.concatenate(
        [takes[int(rng.integers(len(takes)))][int(n)] for n in rng.permutation(10)[:6]]
    )


def score(samples: Samples, known: Sequence[bytes]) -> float:
    """A replay from 1 up."""
    return max(replay_scores(analyse(samples), known).values())


def repeated(known: Sequence[bytes], count: int) -> list[bytes]:
    return list(islice(cycle(known), count))


def milliseconds(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return 1000 * (time.thread_time() - start)


def new_takes(
    phrase: Phrase, recordings: Sequence[Recording], known: Mapping[Phrase, list[bytes]]
) -> Results:
    nearest = sorted(known, key=lambda other: [a != b for a, b in zip(other, phrase, strict=True)])
    pool = list(islice(chain.from_iterable(known[other] for other in nearest), KNOWN + 1))
    for n, recording in enumerate(recordings):
        history = pool[:n] + pool[n + 1 :]
        yield f"new take, {phrase.group}", max(replay_scores(recording, history).values())
    yield "cost: ms to check", milliseconds(partial(is_replay, recording, history))
    yield "cost: ms to fingerprint", milliseconds(partial(fingerprint, recording))
    yield "cost: bytes", len(known[phrase][0])
    yield "cost: seconds of audio", len(recording.samples) / SAMPLE_RATE


def in_noise(
    takes: Sequence[Samples], history: list[bytes], noise: Samples, snr: Decibels, rng: Generator
) -> Results:
    """`history` does not hold the first take."""
    background = noise[rng.integers(len(noise) // 2) :]
    old, new = (add_noise(take, background[: len(take)], snr, rng) for take in takes[1::-1])
    known = [fingerprint(analyse(old)), *history]
    yield f"new take over the very same noise, {snr} dB", score(new, known)
    old = add_noise(takes[0], noise, snr, rng)
    if stored := fingerprint(analyse(old)):  # with no speech heard, it was never accepted
        yield f"replay of a take made in noise, {snr} dB", score(trim(old, rng), [stored, *history])


def answers(takes: Sequence[tuple[Samples, Digits]], rng: Generator) -> Results:
    """Three takes are enrolled, and the other known ones are answers from the next two."""
    enrolled, earlier, later = (
        [digits for _, digits in part] for part in (takes[:3], takes[3:5], takes[5:])
    )
    known = [fingerprint(analyse(whole)) for whole, _ in takes[:3]]
    known += repeated([fingerprint(analyse(pasted(earlier, rng))) for _ in range(10)], KNOWN - 3)
    for edit in edits().values():
        yield "new digits", score(pasted(later, rng), known)
        yield "pasted digits", score(pasted(enrolled, rng), known)
        yield "pasted digits, edited too", score(edit(pasted(enrolled, rng), rng), known)


def measure(corpus: Path, split: str, every: int) -> Results:
    half = "test" if split == "test" else "train"
    noises = read_folder(corpus / "noise" / half)
    rooms = list(read_folder(corpus / "rooms" / half).values())
    rng = np.random.default_rng(0)
    paths = takes_by_phrase(corpus, split)
    recordings = {phrase: [analyse(read_audio(path)) for path in paths[phrase]] for phrase in paths}
    known = {phrase: list(map(fingerprint, recordings[phrase])) for phrase in paths}
    for number, phrase in enumerate(track(paths)):
        yield from new_takes(phrase, recordings[phrase], known)
        if number % every:
            continue
        takes = [read_audio(path) for path in paths[phrase][:2]]
        history = repeated(known[phrase][1:], KNOWN - 1)
        for noise, snr in product(noises.values(), (10, 0)):
            yield from in_noise(takes, history, noise, snr, rng)
        history = [known[phrase][0], *history]
        harder = harder_disguises(noises, rooms[rng.integers(len(rooms))])
        for name, disguise in (disguises(noises) | edits() | edits_by_programs() | harder).items():
            yield f"replay, {name}", score(trim(disguise(takes[0], rng), rng), history)
    for digit_takes in digits_by_speaker(corpus, split):
        yield from answers(digit_takes, rng)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the replay check.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--every", type=int, default=1, help="N, for the slow rows")
    arguments = parser.parse_args()
    results: dict[str, list[float]] = defaultdict(list)
    for kind, value in measure(arguments.corpus, arguments.split, arguments.every):
        results[kind].append(value)

    print("| Probe (every replay is trimmed too) | Flagged | Least, median, most (1 flags) |")
    print("|---|---|---|")
    for kind, values in sorted(results.items()):
        count = f"{sum(value >= 1 for value in values)} of {len(values)}"
        spread = ", ".join(f"{value:.2f}" for value in np.quantile(values, [0, 0.5, 1]))
        print(f"| {kind} | {'' if kind.startswith('cost') else count} | {spread} |")


if __name__ == "__main__":
    main()
