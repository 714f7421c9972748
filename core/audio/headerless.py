"""What a caller must say about audio that has no header."""

from dataclasses import dataclass
from typing import Literal

from core.errors import SaysoError

# Each is also the name of FFmpeg's demuxer.
Encoding = Literal["mulaw", "alaw", "gsm", "g722", "s16le"]

_TELEPHONE_RATE = 8_000


@dataclass(frozen=True)
class Headerless:
    """Mono audio in this encoding."""

    encoding: Encoding
    sample_rate: int | None = None

    def __post_init__(self) -> None:
        if self.encoding == "s16le" and self.sample_rate is None:
            raise SaysoError("invalid_request", "`encoding=s16le` needs `sample_rate`, in Hz.")

    @classmethod
    def given(cls, encoding: Encoding | None, sample_rate: int | None) -> Headerless | None:
        if encoding is None and sample_rate is not None:
            raise SaysoError(
                "invalid_request",
                "`sample_rate` is for audio with no header. Set `encoding` too, or leave it out.",
            )
        return cls(encoding, sample_rate) if encoding else None

    @property
    def demuxer_options(self) -> dict[str, str]:
        if self.encoding == "g722":
            return {}  # always 16 kHz, though SDP announces it as 8 kHz
        return {"sample_rate": str(self.sample_rate or _TELEPHONE_RATE)}
