"""Everything that is held on a person, as a zip that they can be given."""

import io
import zipfile

from pydantic import BaseModel
from sqlalchemy import Connection

from app.runtime.context import Context
from app.schemas.attempts import FullAttempt, Refusal
from app.schemas.audit import AuditEvent
from app.schemas.speakers import Speaker
from app.storage import enrolments, fingerprints, history, speakers, tables
from app.storage.enrolments import Enrolment
from app.storage.packing import pack
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.speakers.attempts import from_row
from app.usecases.speakers.speakers import describe, existing


class Record(BaseModel):
    speaker: Speaker
    folders: dict[str, str]  # of each phrase: an id is not safe as a file's name
    attempts: list[FullAttempt]
    refusals: list[Refusal]
    audit_events: list[AuditEvent]


def export(context: Context, caller: Caller, speaker_id: str) -> bytes:
    with context.database.write() as connection:
        speaker = existing(speakers.lock(connection, speaker_id))
        audit.record_about(connection, caller, "export", speaker)
    file = io.BytesIO()
    with context.database.snapshot() as connection, zipfile.ZipFile(file, "w") as archive:
        record = _record(context, connection, speaker_id)
        archive.writestr("record.json", record.model_dump_json(indent=2), zipfile.ZIP_DEFLATED)
        for row in enrolments.of_speakers(connection, [speaker_id]):
            enrolment = Enrolment(row["id"], speaker_id, row["phrase_id"])
            own = len(row["takes"])
            for name, content in _files(context, connection, enrolment, own).items():
                archive.writestr(f"{record.folders[enrolment.phrase_id]}/{name}", content)
        known = fingerprints.catch_up(
            connection, context.cipher, speaker_id, fingerprints.EMPTY_HISTORY, 0
        )
        archive.writestr("fingerprints.bin", b"".join(known.fingerprints))
    return file.getvalue()


def _record(context: Context, connection: Connection, speaker_id: str) -> Record:
    (speaker,) = describe(context, connection, [existing(speakers.find(connection, speaker_id))])
    attempts = history.of_speaker(connection, tables.attempts, speaker_id)
    refusals = history.of_speaker(connection, tables.refusals, speaker_id)
    events = history.of_speaker(connection, tables.audit_events, speaker_id)
    return Record(
        speaker=speaker,
        folders={each.phrase_id: f"phrase-{n}" for n, each in enumerate(speaker.phrases, 1)},
        attempts=[from_row(FullAttempt, row) for row in attempts],
        refusals=[Refusal.model_validate(row) for row in refusals],
        audit_events=[AuditEvent.model_validate(row) for row in events],
    )


def _files(
    context: Context, connection: Connection, enrolment: Enrolment, own: int
) -> dict[str, bytes]:
    audio = enrolments.load_audio(connection, context.cipher, enrolment)
    names = enrolments.part_names(connection, enrolment)
    parts = enrolments.load_parts(connection, context.cipher, enrolment, names)
    takes = {f"take-{number}.flac": flac for number, flac in enumerate(audio[:own], 1)}
    takes |= {f"added-take-{number}.flac": flac for number, flac in enumerate(audio[own:], 1)}
    return takes | {f"voiceprint/{name}.safetensors": pack(parts[name]) for name in parts}
