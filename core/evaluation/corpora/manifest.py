"""Reads a corpus from a CSV manifest, or from folders speaker/phrase/*."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from core.audio.decoding import AUDIO_SUFFIXES, MAX_SECONDS, decode
from core.errors import SaysoError
from core.evaluation.corpora.corpus import Corpus, Enrolment, Take
from core.evaluation.corpora.files import Files, Folder, Zip
from core.evaluation.corpora.sessions import with_session_roles
from core.evaluation.corpora.sheet import Row, fault_at, read_rows
from core.units import SAMPLE_RATE, Samples, Seconds

ENROLMENT_TAKES = 3
MANIFEST_NAMES = ("phrases.csv", "manifest.csv")
MAX_NOISE_SECONDS: Seconds = 600
MAX_ROOM_SECONDS: Seconds = 10
MAX_ROOMS = 100
NOISES_KEPT = 8


@dataclass(frozen=True)
class Selection:
    """Which of a corpus's recordings to use, and how."""

    split: str | None = None  # of several, the default is `test`, or `dev` for tuning
    tuning: bool = False
    sittings: int | None = None  # enrol from so many first sessions, whatever the roles
    near_misses: frozenset[str] = frozenset()


AS_LISTED = Selection()


def load_corpus(path: Path, selection: Selection = AS_LISTED) -> Corpus:
    """Reads a manifest, a folder (with a manifest, or of speakers' folders), or a zip of one.

    No speech is decoded yet.
    """
    if path.is_dir():
        return read_corpus(Folder(path), selection)
    if not path.is_file():
        raise SaysoError("bad_corpus", f"{path} does not exist. Name a manifest, folder or zip.")
    if path.suffix.lower() == ".zip":
        return read_corpus(Zip.in_file(path), selection)
    return read_corpus(Folder(path.parent), selection, manifest=path.name)


def read_corpus(
    files: Files, selection: Selection = AS_LISTED, *, manifest: str | None = None
) -> Corpus:
    manifest = manifest or _find_manifest(files)
    rows = read_rows(files.read(manifest)) if manifest else _rows_from_folders(files)
    split = _choose_split(rows, selection.split, usual="dev" if selection.tuning else "test")
    rows = sorted((row for row in rows if row.split == split), key=lambda row: row.path)
    for row in rows:
        if not files.has(row.path):
            raise fault_at(
                row.line, f"names {row.path!r}, which is missing. Paths start at the manifest."
            )
    if unknown := selection.near_misses - {row.phrase for row in rows}:
        raise SaysoError(
            "bad_corpus", f"The near miss {min(unknown)!r} is no phrase of this split."
        )
    enrolments, probes = _takes(files, with_session_roles(rows, selection.sittings))
    # Whatever tunes or calibrates must not hear the noises and rooms that results are reported in.
    halves = ("test", "unseen") if split in (None, "test") and not selection.tuning else ("train",)
    noises = _Noises(files, _sounds(files, "noise", halves))
    rooms, microphones = (_responses(files, each, halves) for each in ("rooms", "microphones"))
    return with_trials(
        Corpus(tuple(enrolments), tuple(probes), noises, rooms, microphones, selection.near_misses)
    )


def _responses(files: Files, folder: str, halves: Iterable[str]) -> tuple[Samples, ...]:
    names = _sounds(files, folder, halves)
    if len(names) > MAX_ROOMS:
        raise SaysoError(
            "corpus_too_large", f"The corpus has {len(names)} {folder}. Keep at most {MAX_ROOMS}."
        )
    return tuple(_decoded(files, name, MAX_ROOM_SECONDS, channel=0) for name in names)


def limited_to(corpus: Corpus, hours: float) -> Corpus:
    """Stops the decoding of more speech than that: a small zip can hold days of it."""
    lengths: dict[str, int] = {}

    def load(take: Take) -> Samples:
        samples = take.load()
        lengths[take.name] = len(samples)
        if sum(lengths.values()) > hours * 3600 * SAMPLE_RATE:
            raise SaysoError(
                "corpus_too_large",
                f"The corpus holds more than {hours:g} hours of speech. "
                "Send less, or run `sayso evaluate` on it.",
            )
        return samples

    def watched(takes: Iterable[Take]) -> tuple[Take, ...]:
        return tuple(replace(take, load=partial(load, take)) for take in takes)

    enrolments = tuple(Enrolment(watched(enrolment.takes)) for enrolment in corpus.enrolments)
    return replace(corpus, enrolments=enrolments, probes=watched(corpus.probes))


def leave_one_out(takes: Sequence[Take]) -> list[Enrolment]:
    """For each take, an enrolment of all the others."""
    if len(takes) < 2:
        return []
    return [Enrolment((*takes[:index], *takes[index + 1 :])) for index in range(len(takes))]


def with_trials(corpus: Corpus) -> Corpus:
    """The corpus, if it gives both target and impostor trials."""
    enrolled: dict[tuple[str, str], set[str]] = defaultdict(set)
    for enrolment in corpus.enrolments:
        first = enrolment.takes[0]
        enrolled[first.group, first.phrase].add(first.speaker)
    probes = [(probe.speaker, enrolled[probe.group, probe.phrase]) for probe in corpus.probes]
    if not any(speaker in owners for speaker, owners in probes):
        raise SaysoError(
            "no_trials",
            "No recording is left to test a voiceprint with. "
            f"Give speakers {ENROLMENT_TAKES} takes of a phrase to enrol, and at least one more.",
        )
    if not any(len(owners) > (speaker in owners) for speaker, owners in probes):
        raise SaysoError(
            "no_trials",
            "There are no impostor trials. At least two speakers must share a phrase and a group.",
        )
    return corpus


def _find_manifest(files: Files) -> str | None:
    sheets = [name for name in files.at_depth(0) if name.lower().endswith((".csv", ".tsv"))]
    sheets = [name for name in sheets if name.lower() in MANIFEST_NAMES] or sheets
    if len(sheets) > 1:
        raise SaysoError(
            "bad_corpus",
            f"Both {sheets[0]!r} and {sheets[1]!r} could be the manifest. "
            f"Keep one, named {MANIFEST_NAMES[0]}.",
        )
    return sheets[0] if sheets else None


def _is_audio(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in AUDIO_SUFFIXES


def _rows_from_folders(files: Files) -> list[Row]:
    paths = (name.split("/") for name in files.at_depth(2) if _is_audio(name))
    rows = [
        Row(f"{speaker}/{phrase}/{take}", speaker, phrase)
        for speaker, phrase, take in paths
        if speaker not in ("noise", "rooms", "microphones")
    ]
    if not rows:
        raise SaysoError(
            "bad_corpus",
            "The corpus needs recordings of at least two speakers, either in folders "
            f"speaker/phrase/ or listed in a CSV manifest, such as {MANIFEST_NAMES[0]}.",
        )
    return rows


def _choose_split(rows: list[Row], wanted: str | None, *, usual: str) -> str | None:
    splits = {row.split for row in rows}
    if wanted is None and len(splits) == 1:
        return splits.pop()
    split = (wanted or usual).casefold()
    if split not in splits:
        names = ", ".join(sorted(name for name in splits if name))
        remedy = f"Choose one of: {names}." if names else "It has no splits, so ask for none."
        raise SaysoError("no_such_split", f"The corpus has no split {split!r}. {remedy}")
    return split


def _takes(files: Files, rows: list[Row]) -> tuple[list[Enrolment], list[Take]]:
    """Without roles, the first three takes enrol; where there are only three, one is left out."""
    grouped: dict[tuple[str, str, str], dict[str | None, list[Take]]] = {}
    for row in rows:
        load = partial(_decoded, files, row.path, MAX_SECONDS)
        by_role = grouped.setdefault((row.group, row.speaker, row.phrase), defaultdict(list))
        by_role[row.role].append(Take(row.speaker, row.phrase, row.group, row.path, load))
    enrolments: list[Enrolment] = []
    probes: list[Take] = []
    for by_role in grouped.values():
        unassigned = by_role[None]
        if len(unassigned) > ENROLMENT_TAKES:
            by_role["enroll"] = unassigned[:ENROLMENT_TAKES]
            del unassigned[:ENROLMENT_TAKES]
        elif len(unassigned) == ENROLMENT_TAKES:
            enrolments += leave_one_out(unassigned)
        if by_role["enroll"]:
            enrolments.append(Enrolment(tuple(by_role["enroll"])))
        probes += by_role["probe"] + unassigned
    return enrolments, probes


def _sounds(files: Files, folder: str, halves: Iterable[str]) -> list[str]:
    """The recordings directly in a folder, and in its folders for these halves."""
    parents = {folder, *(f"{folder}/{half}" for half in halves)}
    names = files.at_depth(1) + files.at_depth(2)
    return [name for name in names if name.rpartition("/")[0] in parents and _is_audio(name)]


def _decoded(files: Files, name: str, max_seconds: Seconds, channel: int | None = None) -> Samples:
    data = files.read(name)
    try:
        return decode(data, channel=channel, max_seconds=max_seconds)
    except SaysoError as error:
        raise SaysoError(error.code, f"{name}: {error.detail}") from error


class _Noises(Mapping[str, Samples]):
    """Decodes a noise when asked, and keeps only the latest few, since each may be long."""

    def __init__(self, files: Files, names: list[str]) -> None:
        self._names = {PurePosixPath(name).stem: name for name in names}
        self._decoded = lru_cache(maxsize=NOISES_KEPT)(
            partial(_decoded, files, max_seconds=MAX_NOISE_SECONDS, channel=0)
        )

    def __getitem__(self, noise: str) -> Samples:
        return self._decoded(self._names[noise])

    def __contains__(self, noise: object) -> bool:
        return noise in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
