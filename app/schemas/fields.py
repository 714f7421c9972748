"""The kinds of text and time that callers send, checked once for every route."""

import unicodedata
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field

MAX_IDENTIFIER_LENGTH = 128
MAX_FALSE_ACCEPT_RATE = 0.05
# Control characters, lone surrogates, and line and paragraph separators.
UNPRINTABLE = frozenset({"Cc", "Cs", "Zl", "Zp"})


def _printable(text: str) -> str:
    if any(unicodedata.category(character) in UNPRINTABLE for character in text):
        raise ValueError("must not hold a control character or a line break")
    return text


def _prose(text: str) -> str:
    _printable("".join(text.split()))
    return text


def _identifier(text: str) -> str:
    text = unicodedata.normalize("NFC", _printable(text))
    if len(text) > MAX_IDENTIFIER_LENGTH:
        raise ValueError(f"must be at most {MAX_IDENTIFIER_LENGTH} characters long")
    if "/" in text:
        raise ValueError("must not hold a slash")
    if text != text.strip():
        raise ValueError("must not begin or end with a space")
    if text in (".", ".."):
        raise ValueError("must not be '.' or '..', which no URL can hold")
    return text


def in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is outside the years 1 to 9999") from None


# The length is judged after normalising, so the schema states it without enforcing it.
Identifier = Annotated[
    str,
    Field(min_length=1, json_schema_extra={"maxLength": MAX_IDENTIFIER_LENGTH}),
    AfterValidator(_identifier),
]
Text = Annotated[str, Field(min_length=1, max_length=128), AfterValidator(_printable)]
Prose = Annotated[str, Field(min_length=1, max_length=4000), AfterValidator(_prose)]
Rate = Annotated[float, Field(gt=0, le=MAX_FALSE_ACCEPT_RATE)]
Moment = Annotated[datetime, AfterValidator(in_utc)]
