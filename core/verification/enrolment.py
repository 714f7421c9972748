"""How each part of a voiceprint follows from the takes."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np

from core.enhancement import AUTO, ENHANCERS
from core.enhancement.interface import Dictionaries, enhancer
from core.enhancement.nnsc_basic import learn_speech_dictionary
from core.enhancement.noises import NoiseLibrary, synthesise
from core.features.recording import Recording
from core.numerics.acoustics import add_noise, reverberate, synthetic_room
from core.scoring.interface import Scorer, Use, Utterance
from core.units import SAMPLE_RATE, Array, Arrays, Samples
from core.verification.summary import summarise
from core.verification.voiceprint import SUMMARY, Recipe, Sources

DICTIONARY = "dictionary"
# For this enhancer, takes are enhanced as a probe will be, so that both carry the same distortion.
MATCHED_ENHANCER = ENHANCERS[0]
# The SNR of each noisy copy of the takes, and whether it is in a room.
COPIES = ((3, False), (8, True), (0, False), (14, True), (6, False))

type Scene = tuple[float, Samples, Samples | None]  # an SNR, a noise, and perhaps a room


def matched(scorer: str) -> str:
    return f"{scorer}.{MATCHED_ENHANCER}"


def recipes(scorers: Mapping[str, Scorer], noises: NoiseLibrary, version: str) -> dict[str, Recipe]:
    """`noises` are the bundled ones alone: a stored part must not depend on a site's."""
    scenes = cache(partial(_scenes, noises))
    found = {
        SUMMARY: Recipe(version, lambda sources: summarise(sources.takes)),
        DICTIONARY: Recipe(version, _dictionary),
    }
    for name, scorer in scorers.items():
        own = version + scorer.digest[:10]
        found[name] = Recipe(own, partial(_plain, scorer, scenes), prepared=bool(scorer.uses))
        if Use.ENHANCED_FUSION in scorer.uses:
            found[matched(name)] = Recipe(own, partial(_matched, scorer, scenes, noises))
    return found


def _takes(sources: Sources) -> list[Recording]:
    return [take.in_band(sources.band) for take in sources.takes]


def _dictionary(sources: Sources) -> Arrays:
    return {"atoms": learn_speech_dictionary(_takes(sources))}


def _plain(scorer: Scorer, scenes: Callable[[], list[Scene]], sources: Sources) -> Arrays:
    copies = _noisy_copies(scenes(), sources) if scorer.anticipates_noise else []
    return scorer.enrol(*([*map(Utterance.unenhanced, each)] for each in (_takes(sources), copies)))


def _matched(
    scorer: Scorer, scenes: Callable[[], list[Scene]], noises: NoiseLibrary, sources: Sources
) -> Arrays:
    def enhanced(recording: Recording) -> Utterance:
        atoms = sources.part(DICTIONARY)["atoms"]
        dictionaries = Dictionaries(lambda: atoms, partial(noises.atoms, AUTO, recording))
        enhance = partial(
            enhancer(MATCHED_ENHANCER).enhance, recording, recording.scored, dictionaries
        )
        return Utterance(recording, sources.cache.get(recording, enhance))

    copies = _noisy_copies(scenes(), sources)
    return scorer.enrol([*map(enhanced, _takes(sources))], [*map(enhanced, copies)])


def _noisy_copies(scenes: Sequence[Scene], sources: Sources) -> list[Recording]:
    """The same for the same takes, so that a part derived again comes out alike."""

    def copy(take: Recording, number: int) -> Recording:
        snr, noise, room = scenes[number]
        speech = take.samples if room is None else reverberate(take.samples, room)
        return take.degraded(add_noise(speech, noise, snr, np.random.default_rng(number)))

    takes = (
        sources.takes[number * len(sources.takes) // len(scenes)] for number in range(len(scenes))
    )
    return [
        take.cache.get(("copy", number), partial(copy, take, number)).in_band(sources.band)
        for number, take in enumerate(takes)
    ]


def _scenes(noises: NoiseLibrary) -> list[Scene]:
    rng = np.random.default_rng(0)
    # Noises that reach the speech band come first: rumble changes little.
    brightest = sorted(noises.dictionaries.values(), key=_brightness, reverse=True)[:3]
    return [
        (
            snr,
            synthesise(brightest[index % len(brightest)], 5 * SAMPLE_RATE, rng),
            synthetic_room(rng) if in_room else None,
        )
        for index, (snr, in_room) in enumerate(COPIES)
    ]


def _brightness(atoms: Array) -> float:
    return float(np.average(np.arange(atoms.shape[1]), weights=atoms.sum(axis=0)))
