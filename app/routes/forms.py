"""The multipart forms that carry audio."""

from typing import Annotated, Any, cast

from fastapi import Header, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from app.routes.guard import MAX_FIELD_BYTES
from app.schemas.fields import Identifier, Prose, Text
from app.usecases.voice.claims import DEFAULT_PHRASE, Claim, Upload
from app.usecases.voice.enrolling import MAX_TAKES, MIN_TAKES
from core.audio.decoding import MAX_BYTES, MAX_CHANNELS
from core.verification.methods import AUTO, Enhancer, Scorer

MAX_UPLOAD_BYTES = MAX_BYTES + MAX_FIELD_BYTES
LONGEST_NAME_SHOWN = 64

IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="Any unique text. The same request with it again gets the first reply.",
    ),
]


class _ClaimForm(BaseModel):
    # A misspelt `phrase_id` or `scorer` must not quietly become the default.
    model_config = ConfigDict(extra="forbid")

    speaker_id: Identifier = Field(examples=["alice"])
    phrase_id: Identifier = Field(
        default=DEFAULT_PHRASE, description="Names the passphrase; not its words."
    )
    channel: int | None = Field(
        default=None,
        ge=0,
        lt=MAX_CHANNELS,
        description="The speaker's channel of a recorded call, counted from 0.",
    )

    @property
    def claim(self) -> Claim:
        return Claim(self.speaker_id, self.phrase_id)


class EnrolForm(_ClaimForm):
    files: list[UploadFile] = Field(
        min_length=MIN_TAKES,
        max_length=MAX_TAKES,
        description="Separate takes of the passphrase, recorded somewhere quiet.",
    )
    replace: bool = Field(default=False, description="Needs the scope `manage`.")
    consent: Prose | None = Field(default=None, description="Stored with the time.")

    @property
    def takes(self) -> list[Upload]:
        return [
            Upload(_take_name(number, file.filename), content_of(file), self.channel)
            for number, file in enumerate(self.files, 1)
        ]


class VerifyForm(_ClaimForm):
    file: UploadFile = Field(description="One try at the passphrase.")
    enhancer: Enhancer | None = Field(default=None, description="By default `nnsc`.")
    scorer: Scorer | None = Field(default=None, description="By default `fusion`.")
    noise: Identifier = Field(default=AUTO, description="`auto`, or a noise dictionary's name.")
    reference: Text | None = Field(default=None, description="Your own id for this attempt.")

    @property
    def upload(self) -> Upload:
        return Upload("", content_of(self.file), self.channel)


def content_of(file: UploadFile) -> bytes:
    """Shares the spool's buffer, which `read` would copy. `tempfile` documents `_file`."""
    content: bytes = cast(Any, file.file)._file.getvalue()
    return content


def _take_name(number: int, filename: str | None) -> str:
    shown = "".join(filter(str.isprintable, (filename or "")[-LONGEST_NAME_SHOWN:]))
    return f"Take {number} ({shown})" if shown else f"Take {number}"
