"""Files that only their owner may read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def private_draft(path: Path) -> Iterator[Path]:
    """Gives a file to fill, which becomes `path` once it is whole and on the disk."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        yield draft
        _flush(draft)
        draft.replace(path)
    _flush(path.parent)


def write_secret(path: Path, secret: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with private_draft(path) as draft:
        draft.write_text(secret + "\n", encoding="utf-8")


def read_secret(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
