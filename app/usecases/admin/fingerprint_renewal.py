"""Fingerprints of today's format, for enrolments that an older Sayso made."""

from app.runtime.context import Context
from app.storage import fingerprints, speakers
from app.storage.enrolments import Enrolment
from core.verification.replay import fingerprint


def renew_fingerprints(context: Context, enrolment: Enrolment) -> None:
    """From the stored takes. The old ones stay: nothing says which of them are of these takes."""
    engine = context.engines.current
    new = [fingerprint(engine.analyse(take)) for take in context.voiceprints.takes(enrolment)]
    with context.database.write() as connection:
        speaker = speakers.lock(connection, enrolment.speaker_id)
        if speaker and fingerprints.mark_renewed(connection, enrolment):
            serial = fingerprints.add_enrolled(
                connection, context.cipher, speaker.speaker_id, speaker.last_fingerprint, new
            )
            speakers.change(connection, speaker.speaker_id, last_fingerprint=serial)
