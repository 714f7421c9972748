"""Login attempts: the reply to one, their record, and requests refused before they became one."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, FiniteFloat

from app.schemas.fields import Identifier, Text
from app.schemas.paging import PageQuery
from app.schemas.time_range import TimeRange
from core.features import quality as measured
from core.verification.decision import Decision
from core.verification.decision import Reason as ScoringReason

Reason = Literal["replay", ScoringReason]
Label = Literal["genuine", "impostor"]


class Quality(BaseModel):
    speech_seconds: float = Field(examples=[1.5])
    snr_db: float | None = Field(description="Estimated; null with no speech.", examples=[6.0])
    narrowband: bool = Field(description="Whether it sounds like a telephone.", examples=[False])
    bandwidth_hz: float | None = Field(
        default=None,
        description="The highest frequency that holds speech. Null with no speech, and in "
        "records from version 0.1.",
        examples=[7600],
    )

    @classmethod
    def of(cls, quality: measured.Quality) -> Self:
        return cls(
            speech_seconds=round(quality.speech_seconds, 2),
            snr_db=quality.snr_db if quality.speech_seconds else None,
            narrowband=quality.narrowband,
            bandwidth_hz=quality.bandwidth_hz,
        )


class Verdict(BaseModel):
    attempt_id: str
    created_at: datetime
    speaker_id: str | None = Field(description="Null once erased.", examples=["alice"])
    phrase_id: str | None = Field(examples=["default"])
    reference: str | None = Field(examples=[None])
    decision: Decision = Field(description="Only `accept` authenticates.")
    reason: Reason | None = Field(examples=[None])
    score: float | None = Field(description="Null with too little speech.", examples=[7.4])
    threshold: float = Field(description="For this method, noise and rate.", examples=[4.1])
    false_accept_rate: float | None = Field(
        description="That of the threshold. Null in records from version 0.1.", examples=[0.001]
    )
    # Plain text, since the record of an attempt may outlive its method.
    enhancer: str = Field(examples=["nnsc"])
    scorer: str = Field(examples=["fusion"])
    noise: str = Field(examples=["auto"])
    model_version: str
    scores: dict[str, float] = Field(
        description="The parts of the score.", examples=[{"ivector": 0.61}]
    )
    quality: Quality
    learned: bool = Field(description="Whether it became an added take.", examples=[False])


class Verification(Verdict):
    attempts_remaining: int | None = Field(
        description="Failures left before a lockout; null if lockout is off.", examples=[5]
    )
    locked_until: datetime | None = Field(
        description="Set if this try locked the speaker.", examples=[None]
    )


class Attempt(Verdict):
    key_id: str | None = Field(description="Who sent it. Null in records from version 0.1.")
    label: Label | None


class AttemptDetail(Attempt):
    key_name: str | None = Field(description="Null unless the key is a stored one.")


class FullAttempt(Attempt):
    evidence: dict[str, Any]  # the measures behind the score, which a calibration refits on


class AttemptFilter(TimeRange):
    speaker_id: Identifier | None = None
    phrase_id: Identifier | None = None
    reference: Text | None = None
    decision: Decision | None = None
    reason: Reason | None = None
    label: Literal[Label, "unlabelled"] | None = None
    enhancer: Text | None = None
    scorer: Text | None = None
    model_version: Text | None = None
    false_accept_rate: FiniteFloat | None = None
    key_id: Text | None = None
    learned: bool | None = None


class AttemptQuery(AttemptFilter, PageQuery):
    pass


class Count(BaseModel):
    decision: Decision
    reason: Reason | None
    attempts: int


class Counts(BaseModel):
    attempts: int
    by_outcome: list[Count] = Field(description="The most frequent first.")


class Labelling(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: Label


class Labelled(BaseModel):
    attempt_id: str
    label: Label | None


class Refusal(BaseModel):
    id: str
    created_at: datetime
    code: str = Field(description="The error's.", examples=["locked_out"])
    speaker_id: str | None = Field(description="Null if there is no such speaker.")
    phrase_id: str | None
    reference: str | None
    key_id: str = Field(validation_alias=AliasChoices("key_id", "api_key_id"))
    request_id: str | None


class RefusalQuery(TimeRange, PageQuery):
    speaker_id: Identifier | None = None
    reference: Text | None = None
    code: Text | None = None
