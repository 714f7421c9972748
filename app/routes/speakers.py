"""What is held on a person, unlocking and erasure."""

from typing import Annotated

from fastapi import Query, Response

from app.routes.dependencies import CallerDep, ContextDep
from app.routes.guard import guarded_router
from app.schemas.fields import Identifier
from app.schemas.paging import Page
from app.usecases.speakers import export, speakers
from app.usecases.speakers.lockout import Lock
from app.usecases.speakers.speakers import Phrase, Speaker, SpeakerFilter
from app.usecases.voice.claims import Claim

router = guarded_router("manage", tag="Speakers")

ZIP = "application/zip"


@router.get("/speakers")
def list_speakers(query: Annotated[SpeakerFilter, Query()], context: ContextDep) -> Page[Speaker]:
    return speakers.list_speakers(context, query)


@router.get("/speakers/{speaker_id}")
def get_speaker(speaker_id: Identifier, context: ContextDep) -> Speaker:
    return speakers.get_speaker(context, speaker_id)


@router.delete("/speakers/{speaker_id}", status_code=204)
def erase_speaker(speaker_id: Identifier, context: ContextDep, caller: CallerDep) -> None:
    """Erases their audio, voiceprints and fingerprints, and unlinks their attempts."""
    speakers.erase(context, caller, speaker_id)


@router.get("/speakers/{speaker_id}/phrases/{phrase_id}")
def get_phrase(speaker_id: Identifier, phrase_id: Identifier, context: ContextDep) -> Phrase:
    return speakers.get_phrase(context, Claim(speaker_id, phrase_id))


@router.delete("/speakers/{speaker_id}/phrases/{phrase_id}", status_code=204)
def delete_phrase(
    speaker_id: Identifier, phrase_id: Identifier, context: ContextDep, caller: CallerDep
) -> None:
    """Deleting a speaker's last phrase erases the speaker."""
    speakers.delete_phrase(context, caller, Claim(speaker_id, phrase_id))


@router.get("/speakers/{speaker_id}/lock")
def get_lock(speaker_id: Identifier, context: ContextDep) -> Lock:
    return speakers.get_speaker(context, speaker_id).lock


@router.delete("/speakers/{speaker_id}/lock", status_code=204)
def unlock_speaker(speaker_id: Identifier, context: ContextDep, caller: CallerDep) -> None:
    """Lifts a lockout, and forgets the failures."""
    speakers.unlock(context, caller, speaker_id)


@router.get(
    "/speakers/{speaker_id}/export",
    response_class=Response,
    responses={200: {"content": {ZIP: {}}}},
)
def export_speaker(speaker_id: Identifier, context: ContextDep, caller: CallerDep) -> Response:
    """A zip of their record, attempts, enrolment audio and voiceprints, not encrypted."""
    saved_as = {"Content-Disposition": 'attachment; filename="sayso-export.zip"'}
    return Response(export.export(context, caller, speaker_id), media_type=ZIP, headers=saved_as)
