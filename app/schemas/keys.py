"""API keys and their scopes."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.schemas.fields import Moment, Rate, Text

Scope = Literal["verify", "enroll", "learn", "manage", "support", "label", "metrics", "admin"]


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Text = Field(default="unnamed", examples=["login back end"])
    scopes: list[Scope] = Field(min_length=1, examples=[["verify", "enroll"]])
    expires_at: Moment | None = Field(
        default=None, description="By default, never.", examples=[None]
    )
    max_false_accept_rate: Rate | None = Field(
        default=None,
        description="Lets the key ask /verify for a rate looser than the service's, up to this.",
        examples=[None],
    )

    @field_validator("expires_at")
    @classmethod
    def _in_the_future(cls, moment: datetime | None) -> datetime | None:
        if moment and moment <= datetime.now(UTC):
            raise ValueError("must be in the future")
        return moment


class ApiKey(BaseModel):
    id: str
    name: str
    scopes: list[Scope]
    max_false_accept_rate: float | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewApiKey(ApiKey):
    key: str = Field(description="Shown this once: only its digest is stored.")


class ConsoleSession(BaseModel):
    key_id: str
    scopes: list[str]
    min_takes: int
    false_accept_rates: list[float] = Field(description="The setting, then each stricter one.")


class SignIn(BaseModel):
    token: Text
