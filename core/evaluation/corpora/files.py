"""Where a corpus's files lie: a folder, or a zip that is read in memory and never unpacked."""

import io
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Protocol

from core.audio.decoding import MAX_BYTES
from core.errors import SaysoError

MEGABYTE = 1_000_000
MAX_ZIP_BYTES = 200 * MEGABYTE
MAX_UNPACKED_BYTES = 1_000 * MEGABYTE
MAX_MEMBERS = 10_000
MAX_NAME_LENGTH = 255

DIRECTORY_ENTRY = b"PK\x01\x02"
ENCRYPTED = 0x1


class Files(Protocol):
    """Names are relative, with forward slashes."""

    def at_depth(self, depth: int) -> list[str]:
        """The files inside `depth` nested folders, sorted, less those that file managers add."""

    def has(self, name: str) -> bool: ...

    def read(self, name: str) -> bytes: ...


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root

    def at_depth(self, depth: int) -> list[str]:
        found = (path for path in self._root.glob("*/" * depth + "*") if path.is_file())
        names = (path.relative_to(self._root).as_posix() for path in found)
        return sorted(name for name in names if not _is_clutter(name))

    def has(self, name: str) -> bool:
        return (self._root / name).is_file()

    def read(self, name: str) -> bytes:
        try:
            return (self._root / name).read_bytes()
        except OSError as error:
            raise SaysoError("bad_corpus", f"Cannot read {name}: {error.strerror}.") from error


class Zip:
    """Checks every limit when opened. Folders that wrap the whole content are stepped into."""

    def __init__(self, data: bytes) -> None:
        _at_most(len(data), MAX_ZIP_BYTES, "bytes")
        # Counted before zipfile parses the entries, which would take seconds for millions.
        _at_most(data.count(DIRECTORY_ENTRY), MAX_MEMBERS, "files and folders")
        with _damage_reported("The corpus"):
            self._archive = zipfile.ZipFile(io.BytesIO(data))
        listed = self._archive.infolist()
        _at_most(sum(member.file_size for member in listed), MAX_UNPACKED_BYTES, "bytes unpacked")
        members: dict[str, zipfile.ZipInfo] = {}
        for member in listed:
            name = _checked_name(member)
            if name in members:
                raise SaysoError("bad_corpus", f"The zip holds {name!r} twice. Zip it again.")
            if not member.filename.endswith(("/", "\\")) and not _is_clutter(name):
                members[name] = member
        while len({name.partition("/")[:2] for name in members}) == 1 and "/" in min(members):
            members = {name.partition("/")[2]: member for name, member in members.items()}
        self._members = members

    @classmethod
    def in_file(cls, path: Path) -> Zip:
        _at_most(path.stat().st_size, MAX_ZIP_BYTES, "bytes")  # before it fills the memory
        return cls(path.read_bytes())

    def at_depth(self, depth: int) -> list[str]:
        return sorted(name for name in self._members if name.count("/") == depth)

    def has(self, name: str) -> bool:
        return normal_name(name) in self._members

    def read(self, name: str) -> bytes:
        member = self._members[normal_name(name)]
        with _damage_reported(name), self._archive.open(member) as content:
            # Given no size, zipfile inflates all there is, whatever size the member declared.
            return content.read(member.file_size)


def normal_name(name: str) -> str:
    """One spelling for a path, however Windows or macOS wrote it."""
    return str(PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")))


def _is_clutter(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) for part in name.split("/"))


def _at_most(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise SaysoError(
            "corpus_too_large",
            f"The zip has {amount:,} {what}; the limit is {limit:,}. "
            "Send less, or run `sayso evaluate` on the unpacked folder.",
        )


def _checked_name(member: zipfile.ZipInfo) -> str:
    name = normal_name(member.orig_filename)
    _at_most(len(name), MAX_NAME_LENGTH, "characters in one name")
    _at_most(member.file_size, MAX_BYTES, f"bytes in {name!r}")
    if PureWindowsPath(name).anchor or ".." in name.split("/"):
        fault = "a name that leads outside the zip"
    elif any(unicodedata.category(character) == "Cc" for character in name):
        fault = "a control character in its name"
    elif member.flag_bits & ENCRYPTED:
        fault = "a password"
    elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        fault = "a compression other than deflate"
    else:
        return name
    raise SaysoError("bad_corpus", f"{name!r} has {fault}. Zip the corpus again without that.")


@contextmanager
def _damage_reported(what: str) -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        OverflowError,
        ValueError,
    ) as error:
        raise SaysoError(
            "bad_corpus", f"{what} is damaged, or not a zip ({error!s:.200}). Zip the corpus again."
        ) from error
