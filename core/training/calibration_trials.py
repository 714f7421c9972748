"""Gathers evidence on a corpus, in all the conditions that fusion and thresholds must cover."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from numpy.random import Generator

from core.calibration.evidence import Evidence, Input
from core.evaluation.corpora.conditions import Condition
from core.evaluation.corpora.corpus import Take
from core.evaluation.corpora.protocol import Protocol, Scenario, Sitting
from core.evaluation.trial_loop import Label, TrialLoop
from core.verification.methods import Method
from core.verification.take_checks import quality_fault

SCENARIOS_PER_PROBE = 3
_TELEPHONE_CODECS = ("g711", "g711", "gsm", "g726", "opus_8khz")
_OTHER_CODECS = ("g722", "opus_16kbit", "mp3_24kbit", "aac_24kbit", "rate_12khz")

type Wanted = Mapping[str, frozenset[Input]]  # by enhancer


@dataclass(frozen=True)
class Observation:
    label: Label
    scenario: Scenario
    evidence: dict[str, Evidence]  # by enhancer


def observe(
    protocol: Protocol,
    wanted: Callable[[Take, Label], Wanted],
    advance: Callable[[], None],
) -> Iterator[Observation]:
    """`advance` is called after each probe."""
    loop = TrialLoop(protocol, lambda takes: not any(quality_fault(take, "") for take in takes))
    by_phrase = sorted(protocol.corpus.probes, key=_phrase)
    for _, takes in groupby(by_phrase, _phrase):
        loop.forget_degraded_enrolments()
        for take in takes:
            for scenario in scenarios_for(protocol, take):
                for label, trial in loop.trials(take, scenario):
                    if trial and trial.has_speech:
                        inputs = wanted(take, label).items()
                        evidence = {name: trial.evidence(Method(name), own) for name, own in inputs}
                        yield Observation(label, scenario, evidence)
            advance()


def scenarios_for(protocol: Protocol, take: Take) -> list[Scenario]:
    """A few of six kinds. Sittings are drawn per phrase, so that each enrolment is made once."""
    noises = sorted(protocol.corpus.noises or protocol.noises.dictionaries)
    rng, phrase_rng = protocol.rng("scenarios", take.name), protocol.rng(*_phrase(take))

    def noisy(rng: Generator, *snrs: float | None) -> Condition:
        snr = _pick(rng, snrs)
        return Condition(None if snr is None else _pick(rng, noises), snr)

    def on_a_device(rng: Generator, *snrs: float | None) -> Condition:
        return replace(noisy(rng, *snrs), microphone=True, handheld=rng.random() < 0.7)

    def in_a_room(condition: Condition, chance: float = 0.25) -> Condition:
        return replace(condition, room=rng.random() < chance)

    clean = Sitting(takes=_pick(phrase_rng, (None, None, None, 1, 2)))
    one_take = Sitting(on_a_device(phrase_rng, 10, 20, 30), takes=1)
    many_takes = Sitting(
        replace(on_a_device(phrase_rng, None, 25), telephone=phrase_rng.random() < 0.3)
    )
    household = replace(
        noisy(phrase_rng, None, 20), shared=True, telephone=phrase_rng.random() < 0.3
    )
    at_home = household
    if household.noise:
        at_home = replace(household, snr=_pick(phrase_rng, (20, 10)))
        household = replace(household, snr=_pick(rng, (20, 20, 10, 5)))
    call = replace(noisy(rng, None, None, 20, 10, 5), codec=_pick(rng, _TELEPHONE_CODECS))
    codec = _pick(rng, _OTHER_CODECS) if rng.random() < 0.4 else None
    kinds = [
        Scenario(in_a_room(noisy(rng, None, None, 20, 15, 10), 0.4), clean),
        Scenario(
            in_a_room(noisy(rng, 10, 5, 0, 0, -3), 0.15), _pick(rng, (clean, clean, one_take))
        ),
        Scenario(replace(in_a_room(on_a_device(rng, None, 25, 15, 10)), codec=codec), one_take),
        Scenario(replace(call, telephone=rng.random() < 0.6), _pick(rng, (clean, one_take))),
        Scenario(in_a_room(on_a_device(rng, None, 20, 15, 10, 5)), many_takes),
        Scenario(household, Sitting(at_home, _pick(phrase_rng, (1, None, None)))),
    ]
    return [kinds[index] for index in rng.permutation(len(kinds))[:SCENARIOS_PER_PROBE]]


def _phrase(take: Take) -> tuple[str, str]:
    return take.group, take.phrase


def _pick[Option](rng: Generator, options: Sequence[Option]) -> Option:
    return options[int(rng.integers(len(options)))]
