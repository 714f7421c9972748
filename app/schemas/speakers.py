"""What is held on a speaker: phrases, consents and their lock."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from app.schemas.attempts import Quality
from app.schemas.fields import Identifier, Prose, Text
from app.schemas.paging import PageQuery


class Consent(BaseModel):
    text: str
    given_at: datetime
    phrase_id: str | None = Field(description="Null if it covers all of their phrases.")


class ConsentRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Prose
    phrase_id: Identifier | None = Field(default=None, description="By default, all phrases.")


class AddedTake(BaseModel):
    added_at: datetime
    attempt_id: str | None = Field(description="Labelling that attempt `impostor` drops the take.")
    quality: Quality


class AddedTakes(BaseModel):
    speaker_id: str = Field(examples=["alice"])
    phrase_id: str = Field(examples=["default"])
    added_takes: list[AddedTake] = Field(description="All that are now held, oldest first.")


class Phrase(BaseModel):
    phrase_id: str = Field(examples=["default"])
    enrolled_at: datetime
    model_version: str = Field(description="In force when the voiceprint was last derived.")
    takes: list[Quality] = Field(description="The enrolment's own.")
    added_takes: list[AddedTake] = Field(description="Oldest first.")
    consent: str | None = Field(description="The newest since this enrolment.")
    consent_at: datetime | None


class Enrolled(Phrase):
    speaker_id: str = Field(examples=["alice"])
    replaced: bool = Field(examples=[False])


class CheckedTakes(BaseModel):
    takes: list[Quality]


class Lock(BaseModel):
    locked: bool = Field(description="Locked out, or suspended.")
    failures: int = Field(description="Not yet cleared, less one for each hour since the last.")
    attempts_remaining: int | None = Field(description="Null if lockout is off.")
    locked_until: datetime | None = Field(description="The end of a lockout.")
    suspended: bool
    suspended_at: datetime | None
    suspension_reason: str | None


class Suspension(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: Prose = Field(examples=["Reported a stolen telephone."])


class Speaker(BaseModel):
    speaker_id: str = Field(examples=["alice"])
    subject: str = Field(description="Stands for them in the audit trail, also after erasure.")
    created_at: datetime
    last_used_at: datetime = Field(description="The last enrolment or accepted attempt.")
    lock: Lock
    phrases: list[Phrase]
    consents: list[Consent] = Field(description="All that they ever gave, oldest first.")


class SpeakerStatus(BaseModel):
    speaker_id: str = Field(examples=["alice"])
    phrases: list[str] = Field(description="The ids of those enrolled.", examples=[["default"]])
    locked_until: datetime | None
    suspended: bool


class SpeakerQuery(PageQuery):
    prefix: Text | None = Field(default=None, description="How the ids begin.")
    search: Text | None = Field(
        default=None, description="Part of an id, whatever its case, spacing or Unicode form."
    )
    locked: bool | None = Field(default=None, description="Locked out, or suspended.")


class Erasure(BaseModel):
    subject: str
    erased_at: datetime
