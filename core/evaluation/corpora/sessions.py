"""Roles from a manifest's sessions: the first ones enrol, and the later ones are probes."""

import re
from collections import defaultdict
from dataclasses import replace

from core.errors import SaysoError
from core.evaluation.corpora.sheet import Row, fault_at


def with_session_roles(rows: list[Row], sittings: int | None) -> list[Row]:
    """Without `sittings`, a manifest's own roles stand; with none of those, one session enrols."""
    if not any(row.session for row in rows):
        if sittings:
            raise SaysoError(
                "bad_manifest", "To enrol by sittings, give the manifest a session column."
            )
        return rows
    if sittings is None and rows[0].role is not None:
        return rows
    by_phrase: dict[tuple[str, str, str], list[Row]] = defaultdict(list)
    for row in rows:
        by_phrase[row.group, row.speaker, row.phrase].append(row)
    return [row for own in by_phrase.values() for row in _roles(own, sittings)]


def _roles(rows: list[Row], sittings: int | None) -> list[Row]:
    sessions = sorted({_place(row) for row in rows})
    if sittings is None and len(sessions) == 1:
        return rows  # as without sessions: the first takes enrol
    enrolling = sessions[: sittings or 1]
    if len(enrolling) < (sittings or 1):
        return []
    return [replace(row, role="enroll" if _place(row) in enrolling else "probe") for row in rows]


def _place(row: Row) -> tuple[str | int, ...]:
    """Orders `day 2` before `day 10`, and ISO dates by time."""
    if not row.session:
        raise fault_at(row.line, "has no session. Fill it in, or delete the column.")
    if re.match(r"\d{1,2}[./-]\d{1,2}[./-]\d{2}", row.session):
        raise fault_at(
            row.line,
            f"has the session {row.session!r}, whose order is unclear. Write dates as 2026-01-31.",
        )
    pieces = re.split(r"(\d+)", row.session.casefold())
    return tuple(int(piece) if index % 2 else piece for index, piece in enumerate(pieces))
