"""Requests to verify that got an error, for a help desk that is asked why a login failed."""

from app.runtime.context import Context
from app.schemas.attempts import Refusal, RefusalQuery
from app.schemas.paging import Page
from app.storage import history, refusals, speakers, tables
from app.storage.schema import new_id, now
from app.usecases.callers import Caller
from app.usecases.voice.claims import Claim


def record(
    context: Context, caller: Caller, claim: Claim, reference: str | None, code: str
) -> None:
    moment = now()
    with context.database.write(flush=False) as connection:
        # An id that is nobody's may be that of someone erased, and no erasure could reach it.
        is_known = speakers.lock(connection, claim.speaker_id) is not None
        if is_known or reference:
            row = {
                "id": new_id(moment),
                "created_at": moment,
                "code": code,
                "speaker_id": claim.speaker_id if is_known else None,
                "phrase_id": claim.phrase_id if is_known else None,
                "reference": reference,
                "api_key_id": caller.id,
                "request_id": caller.request_id,
            }
            refusals.add(connection, row)


def list_refusals(context: Context, query: RefusalQuery) -> Page[Refusal]:
    with context.database.read() as connection:
        rows, cursor = history.page(connection, tables.refusals, **query.filters())
    return Page(items=[Refusal.model_validate(row) for row in rows], next_cursor=cursor)
