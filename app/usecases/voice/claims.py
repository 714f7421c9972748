"""What a request says: who the speaker claims to be, what they sent, and how to judge it."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from app.errors import ConflictError, ForbiddenError
from app.runtime.context import Context
from app.runtime.voiceprint_cache import not_enrolled
from app.schemas.audit import Action
from app.settings import Settings
from app.storage import enrolments, speakers
from app.storage.enrolments import Enrolment
from app.storage.speakers import SpeakerRow
from app.usecases import audit
from app.usecases.callers import Caller
from core.audio.decoding import decode
from core.audio.headerless import Headerless
from core.errors import SaysoError
from core.features.recording import Recording
from core.units import Samples
from core.verification.engine import Engine
from core.verification.methods import AUTO, Enhancer, Method, Scorer

DEFAULT_PHRASE = "default"


@dataclass(frozen=True)
class Claim:
    speaker_id: str
    phrase_id: str = DEFAULT_PHRASE


@dataclass(frozen=True)
class Upload:
    name: str  # how an error speaks of it; empty if it is the only one
    data: bytes = field(repr=False)
    channel: int | None = None
    headerless: Headerless | None = None

    def samples(self) -> Samples:
        try:
            return decode(self.data, channel=self.channel, headerless=self.headerless)
        except SaysoError as error:
            if not self.name:
                raise
            raise SaysoError(error.code, f"{self.name}: {error.detail}") from error

    def analysed_by(self, engine: Engine) -> Recording:
        return engine.analyse(self.samples())


def choose_method(
    settings: Settings, enhancer: Enhancer | None, scorer: Scorer | None, noise: str = AUTO
) -> Method:
    """The first allowed pair that has what the caller asked for."""
    for pair in settings.methods:
        if enhancer in (None, pair[0]) and scorer in (None, pair[1]):
            return Method(*pair, noise)
    raise ForbiddenError(
        "method_not_permitted",
        f"This service allows only these enhancer:scorer pairs: {settings.allowed_methods}. "
        "Choose one of them, or leave both fields out.",
    )


def find_enrolled(context: Context, claim: Claim) -> tuple[SpeakerRow, Enrolment]:
    with context.database.read() as connection:
        found = speakers.find_enrolled(connection, claim.speaker_id, claim.phrase_id)
    if found is None:
        raise not_enrolled()
    return found


def find_enrolment(context: Context, claim: Claim) -> Enrolment:
    return find_enrolled(context, claim)[1]


def lock_enrolled(connection: Connection, used: Enrolment) -> tuple[SpeakerRow, Enrolment]:
    """Locks the speaker, and gives the enrolment as it is now. Raises if it has gone."""
    # Two statements: after waiting for a lock, PostgreSQL would not read a joined table again.
    speaker = speakers.lock(connection, used.speaker_id)
    current = enrolments.find(connection, used.speaker_id, used.phrase_id)
    if speaker is None or current is None:
        raise not_enrolled()
    if current.id != used.id:
        detail = "The enrolment was replaced during this request. Send it again."
        raise ConflictError("enrolment_changed", detail)
    return speaker, current


def record_access(context: Context, caller: Caller, action: Action, claim: Claim) -> None:
    """Audits a use of a voiceprint that is no login attempt."""
    with context.database.write() as connection:
        speaker = speakers.lock(connection, claim.speaker_id)
        if speaker is None:
            raise not_enrolled()
        audit.record_about(connection, caller, action, speaker, claim.phrase_id)
