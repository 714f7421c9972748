"""The parts of a corpus that training may hear: background speech, noises and rooms."""

import csv
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from core.audio.decoding import read_audio
from core.units import Samples

HELD_OUT_SHARE = 20  # one background speaker in this many


@dataclass(frozen=True)
class BackgroundSpeaker:
    name: str
    source: str
    paths: tuple[Path, ...]

    @property
    def held_out(self) -> bool:
        """Kept from every model, so that they can stand for people whom it has not heard."""
        return zlib.crc32(self.name.encode()) % HELD_OUT_SHARE == 0

    def utterances(self) -> list[Samples]:
        return [read_audio(path) for path in self.paths]


def background_speakers(corpus: Path) -> list[BackgroundSpeaker]:
    paths: dict[tuple[str, str], list[Path]] = defaultdict(list)
    with (corpus / "background.csv").open(encoding="utf-8-sig", newline="") as manifest:
        for row in csv.DictReader(manifest):
            paths[row["speaker"], row["source"]].append(corpus / row["path"])
    return [BackgroundSpeaker(name, source, tuple(own)) for (name, source), own in paths.items()]
