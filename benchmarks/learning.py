"""What added takes do for owners on other days, and whether impostors can teach a voiceprint.

Each voiceprint is enrolled from its first sitting, and meets the later ones in order.

python -m benchmarks.learning CORPUS --split test
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from app.usecases.voice.learning import count_kept
from core.audio.decoding import decode
from core.errors import SaysoError
from core.features.recording import Recording
from core.numerics.acoustics import add_noise
from core.units import SAMPLE_RATE
from core.verification.engine import Engine
from core.verification.methods import Method
from core.verification.summary import within_own_band

VOUCHED = 2
SITTING = 6
IMPOSTOR_TRIES = 100


class Learner:
    """A voiceprint that learns by the service's rules."""

    def __init__(self, engine: Engine, first: Recording) -> None:
        self._engine, self._first = engine, first
        self.added: list[Recording] = []
        self._voiceprint = engine.voiceprint(lambda: [first])

    def _add(self, take: Recording) -> None:
        held = [*self.added, take]
        self.added = held[-count_kept([len(each.samples) / SAMPLE_RATE for each in held]) :]
        self._voiceprint = self._engine.voiceprint(
            within_own_band([self._first, *self.added], len(self.added)).copy
        )

    def vouch(self, take: Recording) -> bool:
        try:
            self._engine.check_added_take(take, self._voiceprint)
        except SaysoError:
            return False
        self._add(take)
        return True

    def verify(self, probe: Recording, *, learn: bool = False) -> bool:
        accepted = self._engine.verify(probe, self._voiceprint, Method()).decision == "accept"
        if learn and accepted and self._engine.is_clear_accept(probe, self._voiceprint):
            self._add(probe)
        return accepted


class Tally(dict[str, list[bool]]):
    def add(self, name: str, outcomes: Iterable[bool]) -> None:
        self.setdefault(name, []).extend(outcomes)


def sittings_by_phrase(corpus: Path, split: str) -> dict[str, dict[str, list[Path]]]:
    """For each phrase and speaker, one take a sitting, in order."""
    with (corpus / "sessions.csv").open(newline="") as file:
        rows = [r for r in csv.DictReader(file) if (r["group"], r["split"]) == ("reddots", split)]
    phrases: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(rows, key=lambda row: int(row["session"])):
        phrases[row["phrase"]][row["speaker"]].append(corpus / row["path"])
    return phrases


def measure_owner(engine: Engine, takes: Sequence[Recording], tally: Tally) -> list[Learner]:
    """A refused enrolment fails every login. Gives the vouched and the learnt voiceprint."""
    enrolled = not engine.take_faults(takes[:1], ["The take"])
    plain, vouched, learning = (Learner(engine, takes[0]) for _ in range(3))
    tally.add("Vouched takes refused", [not vouched.vouch(t) for t in takes[1 : 1 + VOUCHED]])
    later = takes[1 + VOUCHED :]
    tally.add("Owners, as enrolled", [enrolled and plain.verify(take) for take in later])
    tally.add(
        f"Owners, {VOUCHED} takes vouched for", [enrolled and vouched.verify(t) for t in later]
    )
    logins = [enrolled and learning.verify(take, learn=True) for take in takes[1:]]
    tally.add(f"Owners with learn=true, at sitting {SITTING}", logins[SITTING - 2 : SITTING - 1])
    tally.add(f"Owners with learn=true, from sitting {SITTING} on", logins[SITTING - 2 :])
    return [vouched, learning]


def measure_impostors(
    engine: Engine, first: Recording, impostors: Sequence[Recording], tally: Tally
) -> None:
    attacked = Learner(engine, first)
    tally.add("Impostors, as enrolled", map(attacked.verify, impostors))
    # There are fewer than 100 real takes, so the rest are those again, each in new faint noise.
    rng = np.random.default_rng(0)
    for number, take in enumerate(islice(cycle(impostors), IMPOSTOR_TRIES)):
        if number >= len(impostors):
            noise = engine.synthetic_noise("white", len(take.samples), rng)
            take = engine.analyse(add_noise(take.samples, noise, 35, rng))
        attacked.verify(take, learn=True)
    name = f"Impostors, after {IMPOSTOR_TRIES} of their tries with learn=true"
    tally.add(name, map(attacked.verify, impostors))
    tally.add("Voiceprints that learnt from an impostor", [bool(attacked.added)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="dev")
    parser.add_argument("--voiceprints", type=int, help="Only so many of each phrase.")
    parser.add_argument("--phrases", type=int, help="Only so many.")
    options = parser.parse_args()
    engine, tally = Engine(), Tally()
    phrases = sittings_by_phrase(options.corpus, options.split)
    for speakers in islice(phrases.values(), options.phrases):
        takes = {
            speaker: [engine.analyse(decode(path.read_bytes())) for path in paths]
            for speaker, paths in speakers.items()
        }
        for speaker, own in islice(takes.items(), options.voiceprints):
            impostors = [take for other in takes if other != speaker for take in takes[other]]
            vouched, learnt = measure_owner(engine, own, tally)
            measure_impostors(engine, own[0], impostors, tally)
            tally.add(f"Impostors, {VOUCHED} takes vouched for", map(vouched.verify, impostors))
            tally.add("Impostors, after the owner's learn=true", map(learnt.verify, impostors))
    print(f"| reddots, {options.split} | Count | Share |\n|---|---|---|")
    for name, outcomes in tally.items():
        print(f"| {name} | {sum(outcomes)} of {len(outcomes)} | {np.mean(outcomes):.1%} |")


if __name__ == "__main__":
    main()
