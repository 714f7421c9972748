"""How often the replay check misses a replay, how often it flags a new take, and what it costs.

    python -m benchmarks.replay CORPUS --split test --every 4

Every take is checked against its speaker's other takes of the phrase. The other rows, for every Nth
phrase, check against 200 known takes. Nobody in the corpus recorded that many, so the real ones are
joined by copies played up to 5% faster or slower, which varies pitch and timing as new takes do.
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.random import Generator
from rich.progress import track

import core
from benchmarks.disguises import at_speed, disguises, harder_disguises, trim
from core.audio.decoding import read_audio, read_folder
from core.features.recording import Recording
from core.numerics.acoustics import add_noise
from core.numerics.inference import Network
from core.units import Samples
from core.verification.replay import THRESHOLD, fingerprint, is_replay, similarity

KNOWN = 200
listen = partial(Recording.heard_by, Network(Path(core.__file__).parent / "models/listener.onnx"))


def takes_by_phrase(corpus: Path, split: str) -> list[list[Path]]:
    takes = defaultdict(list)
    with (corpus / "phrases.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["split"] == split:
                takes[row["speaker"], row["phrase"]].append(corpus / row["path"])
    return list(takes.values())


def histories(takes: Sequence[Samples], rng: Generator) -> list[list[bytes]]:
    """For each take, KNOWN fingerprints that come from the other takes."""
    copies = -(-KNOWN // (len(takes) - 1))
    versions = [
        [fingerprint(listen(at_speed(take, s))) for s in (1, *rng.uniform(0.95, 1.05, copies - 1))]
        for take in takes
    ]
    return [
        list(islice(chain(*zip(*versions[:held], *versions[held + 1 :], strict=True)), KNOWN))
        for held in range(len(takes))
    ]


def among_real_takes(takes: Sequence[Samples]) -> list[float]:
    recordings = [listen(take) for take in takes]
    known = [fingerprint(recording) for recording in recordings]
    return [similarity(each, known[:n] + known[n + 1 :]) for n, each in enumerate(recordings)]


def milliseconds(work: Callable[[], object]) -> float:
    start = time.thread_time()
    work()
    return 1000 * (time.thread_time() - start)


def measure(
    takes: Sequence[Samples], noises: Mapping[str, Samples], room: Samples, rng: Generator
) -> dict[str, list[float]]:
    """Likenesses by kind of probe, and times, for one speaker's takes of one phrase."""
    found: dict[str, list[float]] = defaultdict(list)
    known = histories(takes, rng)
    for take, history in zip(takes, known, strict=True):
        recording = listen(take)
        _ = recording.speech  # /verify has it already
        found["time: fingerprint"].append(milliseconds(partial(fingerprint, recording)))
        found["time: check"].append(milliseconds(partial(is_replay, recording, history)))
        found[f"new take, against {KNOWN}"].append(similarity(recording, history))

    first, history = takes[0], known[0][:-1]
    for noise in noises.values():
        for snr in (10, 0):
            background = noise[rng.integers(len(noise) // 2) :]
            old, new = (add_noise(take, background[: len(take)], snr, rng) for take in takes[1::-1])
            same_background = similarity(listen(new), [fingerprint(listen(old)), *history])
            found[f"new take over the very same noise, {snr} dB"].append(same_background)
            old = add_noise(first, noise, snr, rng)
            if stored := fingerprint(listen(old)):  # with no speech heard, it was never accepted
                replayed = similarity(listen(trim(old, rng)), [stored, *history])
                found[f"replay of a take made in noise, {snr} dB"].append(replayed)

    history = [fingerprint(listen(first)), *history]
    for name, disguise in (disguises(noises) | harder_disguises(room)).items():
        found[f"replay, {name}"].append(
            similarity(listen(trim(disguise(first, rng), rng)), history)
        )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the replay check.")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--every", type=int, default=1, help="N, for the slow rows")
    arguments = parser.parse_args()
    half = "test" if arguments.split == "test" else "train"
    noises = read_folder(arguments.corpus / "noise" / half)
    rooms = list(read_folder(arguments.corpus / "rooms" / half).values())

    rng = np.random.default_rng(0)
    results: dict[str, list[float]] = defaultdict(list)
    for number, paths in enumerate(track(takes_by_phrase(arguments.corpus, arguments.split))):
        takes = [read_audio(path) for path in paths]
        results["new take, against the real ones"] += among_real_takes(takes)
        if number % arguments.every:
            continue
        for kind, values in measure(takes, noises, rooms[rng.integers(len(rooms))], rng).items():
            results[kind] += values

    print("| Probe (every replay is trimmed too) | Flagged | Likeness: least, median, most |")
    print("|---|---|---|")
    times = {kind: results.pop(kind) for kind in ("time: fingerprint", "time: check")}
    for kind, values in sorted(results.items()):
        flagged = sum(value >= THRESHOLD for value in values)
        spread = ", ".join(f"{value:.2f}" for value in np.quantile(values, [0, 0.5, 1]))
        print(f"| {kind} | {flagged} of {len(values)} | {spread} |")
    for kind, values in times.items():
        print(f"Median CPU {kind} {np.median(values):.2f} ms")


if __name__ == "__main__":
    main()
