"""How often enrolment refuses true takes, and takes of two people or two phrases.

python -m benchmarks.take_checks CORPUS --split test
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.accuracy import print_table
from core.evaluation.corpora.corpus import Corpus, Take
from core.evaluation.corpora.manifest import Selection, load_corpus
from core.evaluation.reports.tables import percent
from core.verification.engine import Engine

KINDS = ("True takes", "One by another speaker", "One of another phrase")


def enrolments(corpus: Corpus) -> Iterator[tuple[str, list[Take]]]:
    """Each as it is, and with its last take swapped for one from the same group."""
    rng = np.random.default_rng(0)
    for *kept, last in (enrolment.takes for enrolment in corpus.enrolments):
        yield KINDS[0], [*kept, last]
        for kind, differs in zip(KINDS[1:], [(True, False), (False, True)], strict=True):
            others = [
                other
                for other in (each.takes[-1] for each in corpus.enrolments)
                if other.group == last.group
                and (other.speaker != last.speaker, other.phrase != last.phrase) == differs
            ]
            if others:
                yield kind, [*kept, others[rng.integers(len(others))]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--split", default="test")
    options, engine = parser.parse_args(), Engine()
    analysed = cache(lambda take: engine.analyse(take.load()))
    refused: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for manifest, sittings in ("phrases.csv", None), ("sessions.csv", 3):
        corpus = load_corpus(options.corpus / manifest, Selection(options.split, sittings=sittings))
        for kind, takes in enrolments(corpus):
            faults = engine.take_faults([*map(analysed, takes)], [take.name for take in takes])
            refused[takes[0].group][kind].append(bool(faults))
    rows = [
        [group, *(f"{percent(sum(own[k]) / len(own[k]))} of {len(own[k])}" for k in KINDS)]
        for group, own in refused.items()
    ]
    print_table([["Refused, %", *KINDS], *rows])


if __name__ == "__main__":
    main()
