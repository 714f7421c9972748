"""The speakers on whom the shipped calibrations are fitted. No model was trained on any of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from core.audio.decoding import read_audio
from core.evaluation.corpora.corpus import Corpus, Enrolment, Take
from core.evaluation.corpora.manifest import Selection, load_corpus
from core.training.material import BackgroundSpeaker, background_speakers
from core.units import SAMPLE_RATE, Samples

CALLS = "calls"  # the other group of sessions.csv is non-commercial, so nothing is fitted on it
NEAR_MISSES = frozenset({"zh-3", "zh-4", "zh-5"})
_PHRASES_OF_EACH_LENGTH = 2
_LENGTHS = (2, 3)  # words
_PAUSE = SAMPLE_RATE // 8


def calibration_corpus(folder: Path) -> Corpus:
    """The dev phrases, the dev calls, and short phrases of held-out background speakers."""
    dev = Selection("dev", tuning=True)
    phrases = load_corpus(folder / "phrases.csv", dev)
    enrolments, probes = _with_longer_enrolments(phrases)
    if (folder / "sessions.csv").exists():
        sessions = load_corpus(folder / "sessions.csv", dev)
        enrolments += [each for each in sessions.enrolments if each.takes[0].group == CALLS]
        probes += [each for each in sessions.probes if each.group == CALLS]
    for takes in _short_phrases([each for each in background_speakers(folder) if each.held_out]):
        enrolments.append(Enrolment((takes[0],)))
        probes.append(takes[-1])  # with one take, it serves as an impostor only
    return replace(
        phrases, enrolments=tuple(enrolments), probes=tuple(probes), near_misses=NEAR_MISSES
    )


def _with_longer_enrolments(corpus: Corpus) -> tuple[list[Enrolment], list[Take]]:
    """For every fourth phrase, all probes but two are enrolled too, as added takes would be."""
    chosen = sorted({each.phrase for each in corpus.probes} - NEAR_MISSES)[::4]
    enrolments, probes = [], [*corpus.probes]
    for enrolment in corpus.enrolments:
        first = enrolment.takes[0]
        own = [
            each for each in probes if (each.speaker, each.phrase) == (first.speaker, first.phrase)
        ]
        added = own[:-2] if first.phrase in chosen else []
        enrolments.append(Enrolment((*enrolment.takes, *added)))
        probes = [each for each in probes if each not in added]
    return enrolments, probes


def _short_phrases(speakers: Sequence[BackgroundSpeaker]) -> Iterator[list[Take]]:
    """Each speaker's takes of the common phrases that their separate words make up."""
    words: dict[str, dict[str, list[Path]]] = {}
    sayers: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for speaker in speakers:
        own = words[speaker.name] = defaultdict(list)
        for path, text in zip(speaker.paths, speaker.texts, strict=True):
            own[text].append(path)
        for length in _LENGTHS:
            for phrase in combinations(sorted(filter(None, own)), length):
                sayers[phrase].append(speaker.name)
    ranked = sorted(sayers, key=lambda phrase: -len(sayers[phrase]))
    by_length = ([phrase for phrase in ranked if len(phrase) == length] for length in _LENGTHS)
    for phrase in (phrase for own in by_length for phrase in own[:_PHRASES_OF_EACH_LENGTH]):
        for name in sayers[phrase]:
            text = " ".join(phrase)
            # Phrases share their words' clips, so none may meet another as the same speaker's.
            who = f"{name} {text}"
            yield [
                Take(who, text, "words", f"{who} {number}", partial(_joined, paths))
                for number, paths in enumerate(
                    zip(*(words[name][word] for word in phrase), strict=False)
                )
            ]


def _joined(paths: Sequence[Path]) -> Samples:
    """With faint noise between the words, since analysis drops digital silence."""
    clips = [*map(read_audio, paths)]
    floor = min(clip[: len(clip) // 256 * 256].reshape(-1, 256).std(axis=1).min() for clip in clips)
    pause = floor * np.random.default_rng(0).standard_normal(_PAUSE, np.float32)
    return np.concatenate([pause, *(piece for clip in clips for piece in (clip, pause))])
