"""Who changed, erased or exported what."""

from sqlalchemy import Connection, insert

from app.runtime.context import Context
from app.schemas.audit import Action as Action
from app.schemas.audit import AuditEvent, AuditQuery
from app.schemas.paging import Page
from app.storage import history
from app.storage.schema import new_id, now
from app.storage.speakers import SpeakerRow
from app.storage.tables import audit_events
from app.usecases.callers import Caller


def record(connection: Connection, caller: Caller, action: Action, **about: str | None) -> None:
    """Call it in the transaction of the deed, so that there is never one without the other."""
    moment = now()
    who = {"actor": caller.id, "request_id": caller.request_id}
    event = {"id": new_id(moment), "created_at": moment, "action": action, **who, **about}
    connection.execute(insert(audit_events), event)


def record_about(
    connection: Connection,
    caller: Caller,
    action: Action,
    speaker: SpeakerRow,
    phrase_id: str | None = None,
    detail: str | None = None,
) -> None:
    """Erasing the speaker blanks all of this but their subject."""
    whom = {"subject": speaker.subject, "speaker_id": speaker.speaker_id, "phrase_id": phrase_id}
    record(connection, caller, action, **whom, detail=detail)


def list_events(context: Context, query: AuditQuery) -> Page[AuditEvent]:
    with context.database.read() as connection:
        rows, cursor = history.page(connection, audit_events, **query.filters())
    return Page(items=[AuditEvent.model_validate(row) for row in rows], next_cursor=cursor)
