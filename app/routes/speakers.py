"""What is held on a person; their lock, consent and erasure."""

from typing import Annotated

from fastapi import APIRouter, File, Query, Response

from app.routes.dependencies import CallerDep, ContextDep, QueueDep
from app.routes.forms import MAX_UPLOAD_BYTES, REPEATED, REPEATED_HEADER, IdempotencyKey, TakeForm
from app.routes.guard import guarded_router
from app.schemas.fields import Identifier, Prose, Text
from app.schemas.paging import Page
from app.schemas.speakers import (
    AddedTakes,
    Consent,
    ConsentRequest,
    Erasure,
    Lock,
    Phrase,
    Speaker,
    SpeakerQuery,
    SpeakerStatus,
    Suspension,
)
from app.usecases.speakers import export, speakers
from app.usecases.voice import learning
from app.usecases.voice.claims import Claim
from app.usecases.voice.learning import TakeRequest

prompting = guarded_router("verify", "enroll", "support", "manage", tag="Speakers")
supporting = guarded_router("support", "manage", tag="Speakers")
managing = guarded_router("manage", tag="Speakers")
adding = guarded_router("learn", tag="Speakers", max_bytes=MAX_UPLOAD_BYTES)
dropping = guarded_router("learn", "manage", tag="Speakers")

ZIP = "application/zip"
RECEIPT = "Erasure-Receipt"
RECEIPT_HEADER = {"description": "For GET /erasures/{subject}.", "schema": {"type": "string"}}


@prompting.get("/speakers/{speaker_id}/status")
def get_status(speaker_id: Identifier, context: ContextDep) -> SpeakerStatus:
    """Whether it is worth asking them to speak. An unknown speaker gives 404."""
    return speakers.get_status(context, speaker_id)


@supporting.get("/speakers")
def list_speakers(query: Annotated[SpeakerQuery, Query()], context: ContextDep) -> Page[Speaker]:
    return speakers.list_speakers(context, query)


@supporting.get("/speakers/{speaker_id}")
def get_speaker(speaker_id: Identifier, context: ContextDep) -> Speaker:
    return speakers.get_speaker(context, speaker_id)


@supporting.get("/speakers/{speaker_id}/phrases/{phrase_id}")
def get_phrase(speaker_id: Identifier, phrase_id: Identifier, context: ContextDep) -> Phrase:
    return speakers.get_phrase(context, Claim(speaker_id, phrase_id))


@supporting.get("/speakers/{speaker_id}/lock")
def get_lock(speaker_id: Identifier, context: ContextDep) -> Lock:
    return speakers.get_speaker(context, speaker_id).lock


@supporting.put("/speakers/{speaker_id}/lock")
def suspend_speaker(
    speaker_id: Identifier, request: Suspension, context: ContextDep, caller: CallerDep
) -> Lock:
    """/verify answers 403 `suspended` until the lock is deleted."""
    return speakers.suspend(context, caller, speaker_id, request.reason)


@supporting.delete("/speakers/{speaker_id}/lock", status_code=204)
def unlock_speaker(
    speaker_id: Identifier,
    context: ContextDep,
    caller: CallerDep,
    reason: Annotated[Prose | None, Query(description="For the audit trail.")] = None,
) -> None:
    """Lifts a lockout or a suspension, and forgets the failures."""
    speakers.unlock(context, caller, speaker_id, reason)


@supporting.get("/erasures/{subject}")
def get_erasure(subject: Text, context: ContextDep) -> Erasure:
    """Proves that a speaker was erased, and when. It outlasts the audit trail."""
    return speakers.get_erasure(context, subject)


@managing.delete(
    "/speakers/{speaker_id}",
    status_code=204,
    responses={204: {"headers": {RECEIPT: RECEIPT_HEADER}}},
)
def erase_speaker(
    speaker_id: Identifier, context: ContextDep, caller: CallerDep, response: Response
) -> None:
    """Erases their audio, voiceprints, fingerprints and consents, and unlinks their attempts."""
    response.headers[RECEIPT] = speakers.erase(context, caller, speaker_id)


@managing.delete("/speakers/{speaker_id}/phrases/{phrase_id}", status_code=204)
def delete_phrase(
    speaker_id: Identifier, phrase_id: Identifier, context: ContextDep, caller: CallerDep
) -> None:
    """Deletes its audio and voiceprint. The speaker stays, also if it was their last phrase."""
    speakers.delete_phrase(context, caller, Claim(speaker_id, phrase_id))


@managing.post("/speakers/{speaker_id}/consents", status_code=201)
def renew_consent(
    speaker_id: Identifier, request: ConsentRequest, context: ContextDep, caller: CallerDep
) -> Consent:
    """Records a consent beside the earlier ones."""
    return speakers.renew_consent(context, caller, speaker_id, request)


@managing.get(
    "/speakers/{speaker_id}/export",
    response_class=Response,
    responses={200: {"content": {ZIP: {"schema": {"type": "string", "format": "binary"}}}}},
)
def export_speaker(speaker_id: Identifier, context: ContextDep, caller: CallerDep) -> Response:
    """A zip of their record, attempts, takes and voiceprints, not encrypted."""
    saved_as = {"Content-Disposition": 'attachment; filename="sayso-export.zip"'}
    return Response(export.export(context, caller, speaker_id), media_type=ZIP, headers=saved_as)


@adding.post(
    "/speakers/{speaker_id}/phrases/{phrase_id}/takes",
    status_code=201,
    responses={201: {"headers": {REPEATED: REPEATED_HEADER}}},
)
async def add_take(
    speaker_id: Identifier,
    phrase_id: Identifier,
    form: Annotated[TakeForm, File()],
    context: ContextDep,
    caller: CallerDep,
    queue: QueueDep,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> AddedTakes:
    """Adds a take whose speaker you vouch for. Of added takes, the newest seven are kept."""
    claim, upload = Claim(speaker_id, phrase_id), form.upload_of(form.file)
    request = TakeRequest(claim, upload, form.attempt_id, idempotency_key)
    reply, repeated = await queue.run(learning.add_vouched_take, context, caller, request)
    if repeated:
        response.headers[REPEATED] = "true"
    return reply


@dropping.delete("/speakers/{speaker_id}/phrases/{phrase_id}/takes", status_code=204)
def drop_added_takes(
    speaker_id: Identifier, phrase_id: Identifier, context: ContextDep, caller: CallerDep
) -> None:
    """Leaves the voiceprint as it was enrolled."""
    learning.drop_added_takes(context, caller, Claim(speaker_id, phrase_id))


router = APIRouter()
for routes in (prompting, supporting, managing, adding, dropping):
    router.include_router(routes)
