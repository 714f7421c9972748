"""The parts of a corpus that training may hear: background speech, noises and rooms."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from core.audio.decoding import read_audio
from core.units import Samples

# One speaker in this many. More of those who say known words, since they calibrate the thresholds.
HELD_OUT_SHARE, HELD_OUT_SHARE_WITH_TEXT = 20, 4


@dataclass(frozen=True)
class BackgroundSpeaker:
    name: str
    source: str
    paths: tuple[Path, ...]
    texts: tuple[str, ...]  # each file's word, or empty

    @property
    def held_out(self) -> bool:
        """Kept from every model, so that they can stand for people whom it has not heard."""
        share = HELD_OUT_SHARE_WITH_TEXT if any(self.texts) else HELD_OUT_SHARE
        return zlib.crc32(self.name.encode()) % share == 0

    def utterances(self) -> Iterator[Samples]:
        return map(read_audio, self.paths)


def background_speakers(corpus: Path) -> list[BackgroundSpeaker]:
    files: dict[tuple[str, str], dict[Path, str]] = defaultdict(dict)
    with (corpus / "background.csv").open(encoding="utf-8-sig", newline="") as manifest:
        for row in csv.DictReader(manifest):
            files[row["speaker"], row["source"]][corpus / row["path"]] = row.get("text") or ""
    return [
        BackgroundSpeaker(name, source, tuple(own), tuple(own.values()))
        for (name, source), own in files.items()
    ]
