"""Files that only their owner may read."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import IO


def publish(content: IO[bytes], path: Path) -> None:
    """Makes a new file. Where the file system can, it has no name until it is whole."""
    try:
        descriptor, is_named = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600), False
    except AttributeError, OSError:  # NFS cannot, nor can macOS
        descriptor, is_named = os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), True
    try:
        with os.fdopen(descriptor, "wb") as file:
            content.seek(0)
            shutil.copyfileobj(content, file)
            file.flush()
            os.fsync(descriptor)
            if not is_named:
                os.link(f"/proc/self/fd/{descriptor}", path, follow_symlinks=True)
    except BaseException:
        if is_named:
            path.unlink()
        raise
    _flush(path.parent)


def write_secret(path: Path, secret: str) -> None:
    """Replaces the file in one step, once the new one is on the disk."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        draft.write_text(secret + "\n", encoding="utf-8")
        _flush(draft)
        draft.replace(path)
    _flush(path.parent)


def read_secret(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace").strip()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
