"""The rows of a corpus's CSV manifest, as a program writes it or a spreadsheet saves it."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import charset_normalizer

from core.errors import SaysoError
from core.evaluation.corpora.files import MEGABYTE, normal_name

REQUIRED = ("path", "speaker", "phrase")
OPTIONAL = ("group", "split", "role", "session")
ROLES = {"enroll": "enroll", "enrol": "enroll", "probe": "probe"}
DEFAULT_GROUP = "default"
DELIMITERS = ",;\t|"
OTHER_ENCODINGS = ["utf_16", "cp1252"]
PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u2013\u2014", "''--")
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")
LINES_ABOVE_HEADER = 20
MAX_MANIFEST_BYTES = 10 * MEGABYTE
MAX_ROWS = 100_000  # of a few bytes each, a million would fit, and take half a gigabyte
MAX_LINES = 1_100_000  # a spreadsheet may save all of its 1,048,576 rows, though empty
MAX_ROW_LENGTH = 20_000  # characters, with room for the commas of all its 16,384 columns
MAX_ID_LENGTH = 128
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Row:
    path: str
    speaker: str
    phrase: str
    group: str = DEFAULT_GROUP
    split: str | None = None
    role: str | None = None
    session: str | None = None
    line: int = 0


def read_rows(data: bytes) -> list[Row]:
    """Titles above the header, empty rows and unknown columns are passed over."""
    text = _text_of(data)
    delimiter, header_line, header = _find_header(text)
    filled = (
        _row(line, header, cells)
        for line, cells in _records(text, delimiter)
        if line > header_line and any(cells) and _column_names(cells) != header
    )
    rows = list(islice(filled, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise SaysoError("corpus_too_large", f"The manifest has over {MAX_ROWS:,} rows. Split it.")
    if not rows:
        raise SaysoError("bad_manifest", "The manifest has no rows. Add one for each recording.")
    _refuse_repeats(rows)
    return rows


def fault_at(line: int, message: str) -> SaysoError:
    return SaysoError("bad_manifest", f"Line {line} of the manifest {message}")


def _text_of(data: bytes) -> str:
    if len(data) > MAX_MANIFEST_BYTES:
        raise SaysoError(
            "corpus_too_large",
            f"The manifest has {len(data):,} bytes; the limit is {MAX_MANIFEST_BYTES:,}. Split it.",
        )
    if data.startswith(WORKBOOK_SIGNATURES):
        raise SaysoError("bad_manifest", "The manifest is a workbook. Save it as CSV UTF-8.")
    text = _decoded(data)
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise SaysoError(
            "corpus_too_large", f"The manifest has over {MAX_LINES:,} lines. Delete the empty ones."
        )
    return text


def _decoded(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")  # a guess sometimes prefers a code page to valid UTF-8
    guess = charset_normalizer.from_bytes(data, cp_isolation=OTHER_ENCODINGS).best()
    if guess is None:
        raise SaysoError(
            "bad_manifest", "The manifest's encoding is unknown. Save it as CSV UTF-8."
        )
    return str(guess)


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line, and its cells."""
    row_length = 0

    def lines() -> Iterator[str]:
        # Checked before `csv` makes an object of each cell. With quotes, a row spans many lines.
        nonlocal row_length
        for number, line in enumerate(LINE.finditer(text), 1):
            row_length += line.end() - line.start()
            if row_length > MAX_ROW_LENGTH:
                raise fault_at(
                    number,
                    f"is in a row of over {MAX_ROW_LENGTH:,} characters. "
                    "Check its quotes, or shorten it.",
                )
            yield line[0]

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            row_length = 0
            yield reader.line_num, [cell and _tidied(cell) for cell in cells]
    except csv.Error as error:
        raise fault_at(reader.line_num, f"is not CSV ({error}). Check its quotes.") from error


def _tidied(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip().strip("\ufeff\u200b\x1a")


def _column_names(cells: list[str]) -> list[str]:
    return [cell and cell.casefold() for cell in cells]


def _find_header(text: str) -> tuple[str, int, list[str]]:
    candidates = (
        (delimiter, line, _column_names(cells))
        for delimiter in DELIMITERS
        for line, cells in islice(_records(text, delimiter), LINES_ABOVE_HEADER + 1)
    )
    delimiter, line, header = max(
        candidates,
        key=lambda found: (len(set(REQUIRED) & set(found[2])), -found[1]),
        default=(",", 1, []),
    )
    if missing := [name for name in REQUIRED if name not in header]:
        raise SaysoError(
            "bad_manifest",
            f"The manifest has no column named {missing[0]}. "
            f"Give it a header with {', '.join(REQUIRED)}, and optionally {', '.join(OPTIONAL)}.",
        )
    for name in REQUIRED + OPTIONAL:
        if header.count(name) > 1:
            raise fault_at(line, f"has two columns named {name}. Remove one.")
    return delimiter, line, header


def _row(line: int, header: list[str], cells: list[str]) -> Row:
    if any(cells[len(header) :]):
        raise fault_at(line, "has more cells than the header. Quote any that holds the separator.")
    given = dict(zip(header, cells, strict=False))
    values = {name: given.get(name, "") for name in REQUIRED + OPTIONAL if name in header}
    for name, value in values.items():
        if not value and name != "session":
            raise fault_at(line, f"has no {name}. Fill it in, or delete the row.")
        if any(unicodedata.category(character) == "Cc" for character in value):
            raise fault_at(line, f"has a line break or control character in its {name}. Remove it.")
        if name != "path" and len(value) > MAX_ID_LENGTH:
            raise fault_at(line, f"has a {name} of over {MAX_ID_LENGTH} characters. Shorten it.")
    if "role" in values:
        if values["role"].casefold() not in ROLES:
            raise fault_at(line, f"has the role {values['role']!r}. Use enroll or probe.")
        values["role"] = ROLES[values["role"].casefold()]
    if "split" in values:
        values["split"] = values["split"].casefold()
    return Row(**{**values, "path": normal_name(values["path"])}, line=line)


def _loosely(value: str) -> str:
    folded = unicodedata.normalize("NFKC", value).casefold().translate(PLAIN_PUNCTUATION)
    return " ".join(folded.split()).strip(".")


def _refuse_repeats(rows: list[Row]) -> None:
    """A recording listed twice, or one person under two spellings, would falsify the rates."""
    lines: dict[tuple[str | None, str], int] = {}
    spellings: dict[tuple[str, str], str] = {}
    for row in rows:
        if (first := lines.setdefault((row.split, row.path), row.line)) != row.line:
            raise fault_at(row.line, f"repeats {row.path!r} from line {first}. Remove one.")
        for name in "speaker", "phrase", "group", "split":
            value = getattr(row, name) or ""
            if (other := spellings.setdefault((name, _loosely(value)), value)) != value:
                raise fault_at(
                    row.line,
                    f"has the {name} {value!r}, and an earlier line {other!r}. "
                    "Spell them alike, or plainly apart.",
                )
