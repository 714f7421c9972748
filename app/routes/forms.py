"""The multipart forms that carry audio."""

from typing import Annotated, Any, cast

from fastapi import Header, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from app.routes.bodies import MAX_FIELD_BYTES
from app.schemas.fields import Identifier, Prose, Rate, Text
from app.settings import MAX_TAKES
from app.usecases.voice.claims import DEFAULT_PHRASE, Claim, Upload
from core.audio.decoding import MAX_BYTES, MAX_CHANNELS, MAX_RATE, MIN_RATE
from core.audio.headerless import Encoding, Headerless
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
REPEATED = "Idempotent-Replayed"
REPEATED_HEADER = {
    "description": "`true` if this is the reply to an earlier request with this Idempotency-Key.",
    "schema": {"type": "string"},
}


class AudioForm(BaseModel):
    """The fields that say how to read a form's audio."""

    # A misspelt `phrase_id` or `scorer` must not quietly become the default.
    model_config = ConfigDict(extra="forbid")

    channel: int | None = Field(
        default=None,
        ge=0,
        lt=MAX_CHANNELS,
        description="The speaker's channel or track of a recorded call, counted from 0.",
    )
    encoding: Encoding | None = Field(default=None, description="Of mono audio with no header.")
    sample_rate: int | None = Field(
        default=None,
        ge=MIN_RATE,
        le=MAX_RATE,
        description="Of audio with no header, in Hz. `s16le` needs it; `g722` is always 16,000, "
        "and the others are 8,000 unless given.",
    )

    def upload_of(self, file: UploadFile, name: str = "") -> Upload:
        headerless = Headerless.given(self.encoding, self.sample_rate)
        return Upload(name, content_of(file), self.channel, headerless)


class _ClaimForm(AudioForm):
    speaker_id: Identifier = Field(examples=["alice"])
    phrase_id: Identifier = Field(
        default=DEFAULT_PHRASE, description="Names the passphrase; not its words."
    )

    @property
    def claim(self) -> Claim:
        return Claim(self.speaker_id, self.phrase_id)


class EnrolForm(_ClaimForm):
    files: list[UploadFile] = Field(
        min_length=1,
        max_length=MAX_TAKES,
        description="Separate takes of the passphrase, recorded somewhere quiet. At least "
        "`SAYSO_MIN_TAKES`, which is 3 by default.",
    )
    replace: bool = Field(default=False, description="Needs the scope `manage`.")
    consent: Prose | None = Field(default=None, description="Stored with the time.")
    dry_run: bool = Field(default=False, description="Checks one to ten takes, and stores nothing.")

    @property
    def takes(self) -> list[Upload]:
        return [
            self.upload_of(file, _take_name(number, file.filename))
            for number, file in enumerate(self.files, 1)
        ]


class ProbeForm(_ClaimForm):
    file: UploadFile = Field(description="One try at the passphrase.")
    enhancer: Enhancer | None = Field(default=None, description="By default `nnsc`.")
    scorer: Scorer | None = Field(default=None, description="By default `fusion`.")
    noise: Identifier = Field(default=AUTO, description="`auto`, or a noise dictionary's name.")
    reference: Text | None = Field(default=None, description="Your own id for this attempt.")

    @property
    def upload(self) -> Upload:
        return self.upload_of(self.file)


class VerifyForm(ProbeForm):
    false_accept_rate: Rate | None = Field(
        default=None,
        description="For this request only. One looser than the service's needs a key whose "
        "`max_false_accept_rate` allows it.",
    )
    learn: bool = Field(
        default=False, description="Keeps a clear accept as an added take. Needs the scope `learn`."
    )


class TakeForm(AudioForm):
    file: UploadFile = Field(description="The passphrase, from someone whom you have identified.")
    attempt_id: Text | None = Field(
        default=None,
        description="The attempt that it came from. Labelling that `impostor` drops the take.",
    )


def content_of(file: UploadFile) -> bytes:
    """Shares the spool's buffer, which `read` would copy. `tempfile` documents `_file`."""
    content: bytes = cast(Any, file.file)._file.getvalue()
    return content


def _take_name(number: int, filename: str | None) -> str:
    shown = "".join(filter(str.isprintable, (filename or "")[-LONGEST_NAME_SHOWN:]))
    return f"Take {number} ({shown})" if shown else f"Take {number}"
