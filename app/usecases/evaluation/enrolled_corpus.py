"""The enrolled speakers' own takes, as a corpus."""

from collections.abc import Sequence
from functools import cache, partial

from app.runtime.context import Context
from app.storage import evaluations
from app.storage.enrolments import Enrolment
from core.errors import SaysoError
from core.evaluation.corpora.corpus import Corpus, Take
from core.evaluation.corpora.manifest import leave_one_out, with_trials
from core.units import Samples

MAX_ENROLMENTS = 200
USUAL_IMPOSTORS = 20
NAME = "The enrolled speakers"
LOST_ENROLMENT = (
    "A speaker was erased, or an enrolment deleted or replaced, while this evaluation ran. "
    "Conditions that ended before then include those takes, and later ones do not."
)


def choose(context: Context, before_id: str) -> dict[Enrolment, int]:
    """The newest of those older than an evaluation, each with its number of takes."""
    with context.database.read() as connection:
        return evaluations.enrolments_before(connection, before_id, MAX_ENROLMENTS)


def read(context: Context, chosen: dict[Enrolment, int]) -> Corpus:
    """No audio is read until a trial needs it."""
    if len({enrolment.speaker_id for enrolment in chosen}) < 2:
        raise SaysoError(
            "no_trials", "Fewer than two speakers are enrolled. Enrol more, or give a corpus."
        )
    audio = cache(context.voiceprints.takes)

    def load(enrolment: Enrolment, position: int) -> Samples:
        return audio(enrolment)[position]

    def takes_of(enrolment: Enrolment) -> Sequence[Take]:
        who = enrolment.speaker_id, enrolment.phrase_id, "enrolled"
        return [
            Take(*who, f"{enrolment.id}-{position}", partial(load, enrolment, position))
            for position in range(chosen[enrolment])
        ]

    sittings = [*map(takes_of, chosen)]
    voiceprints = tuple(each for takes in sittings for each in leave_one_out(takes))
    probes = tuple(take for takes in sittings for take in takes)
    return with_trials(Corpus(voiceprints, probes, noises={}, rooms=()))


def notes(corpus: Corpus) -> list[str]:
    caveats = [
        "Each enrolment take was tried against a voiceprint made from the others. They all come "
        "from one sitting and one device, which flatters the result: real logins will err more.",
        "Impostors are other speakers with the same phrase_id. If their words differ, they are "
        "easier to reject than someone who knows the passphrase.",
    ]
    if len({(take.speaker, take.phrase) for take in corpus.probes}) == MAX_ENROLMENTS:
        caveats.append(f"The newest {MAX_ENROLMENTS} enrolments were used.")
    return caveats
