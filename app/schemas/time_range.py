"""The stretch of time that a listing or a count covers."""

from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from app.schemas.fields import in_utc

_zone_names = cache(available_timezones)


def _known_zone(name: str) -> str:
    if name not in _zone_names():
        raise ValueError("must name a time zone, such as Europe/Paris")
    return name


class TimeRange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    time_zone: Annotated[str, AfterValidator(_known_zone)] = Field(
        default="UTC", description="Of dates, and of times with no offset. Such as `Europe/Paris`."
    )
    since: datetime | None = Field(default=None, description="A date means its first moment.")
    until: datetime | None = Field(
        default=None, description="Not included, so a date leaves that day out."
    )

    @field_validator("since", "until")
    @classmethod
    def _in_order(cls, moment: datetime | None, info: ValidationInfo) -> datetime | None:
        if moment is None:
            return None
        zone = ZoneInfo(name) if (name := info.data.get("time_zone")) else UTC
        moment = in_utc(moment if moment.tzinfo else moment.replace(tzinfo=zone))
        if (since := info.data.get("since")) and moment < since:
            raise ValueError("must not be before `since`")
        return moment

    def filters(self) -> dict[str, Any]:
        """The fields that were given, with the times in UTC."""
        return self.model_dump(exclude={"time_zone"}, exclude_none=True)
