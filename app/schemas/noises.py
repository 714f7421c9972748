"""Noise dictionaries."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from app.schemas.fields import Identifier
from core.verification.methods import AUTO


def _usable_name(name: str) -> str:
    if name == AUTO or "," in name:
        raise ValueError("must not be 'auto' or hold a comma, which separates names in a list")
    return name


NoiseName = Annotated[Identifier, AfterValidator(_usable_name)]


class Noise(BaseModel):
    name: str
    bundled: bool = False
    created_at: datetime | None = None
