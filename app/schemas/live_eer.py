"""The error rates of labelled attempts."""

from datetime import date
from typing import Literal

from pydantic import Field, FiniteFloat

from app.schemas.fields import Identifier, Text
from app.schemas.time_range import TimeRange
from core.evaluation.live import Figures
from core.evaluation.reports.report import Det, Figure, Stricter

Period = Literal["day", "week", "month"]
ALL_VERSIONS = "all"


class EerQuery(TimeRange):
    enhancer: Text | None = Field(default=None, description="Default: that of /verify.")
    scorer: Text | None = Field(default=None, description="Default: that of /verify.")
    model_version: Text | None = Field(
        default=None, description=f"Default: the one in force. `{ALL_VERSIONS}` pools them."
    )
    noise: Identifier | None = Field(default=None, description="Only attempts that named it.")
    phrase_id: Identifier | None = None
    key_id: Text | None = None
    false_accept_rate: FiniteFloat | None = None
    narrowband: bool | None = None
    min_bandwidth_hz: FiniteFloat | None = None
    max_bandwidth_hz: FiniteFloat | None = Field(default=None, description="Not included.")
    min_snr: FiniteFloat | None = None
    max_snr: FiniteFloat | None = Field(default=None, description="Not included.")
    period: Period = "month"
    format: Literal["json", "csv"] = "json"


class PeriodFigures(Figures):
    period: date = Field(description="Its first day, in `time_zone`.")


class SnrFigures(Figures):
    min_snr: float | None
    max_snr: float | None


class BandwidthFigures(Figures):
    min_bandwidth_hz: float | None
    max_bandwidth_hz: float | None


class PhraseFigures(Figures):
    phrase_id: str | None = Field(description="Null for erased speakers.")


class KeyFigures(Figures):
    key_id: str | None


class RateFigures(Figures):
    setting: float | None = Field(description="The attempts' `false_accept_rate`.")


class VersionFigures(Figures):
    model_version: str


class LiveEer(Figures):
    enhancer: str
    scorer: str
    model_version: str
    attempts: int = Field(description="Labelled or not, without replays.")
    labelled_share: Figure | None
    det: Det | None
    stricter: list[Stricter] = Field(description="Only for the model version in force.")
    by_period: list[PeriodFigures]
    by_snr: list[SnrFigures]
    by_bandwidth: list[BandwidthFigures]
    by_phrase: list[PhraseFigures]
    by_key: list[KeyFigures]
    by_rate: list[RateFigures]
    by_model_version: list[VersionFigures]
    notes: list[str]
