"""How each part of a voiceprint follows from the takes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from core.enhancement import Dictionaries, nnsc
from core.enhancement.nnsc_basic import learn_speech_dictionary
from core.enhancement.noises import NoiseLibrary, synthesise
from core.features.cepstra import unenhanced
from core.features.recording import Memo, Recording
from core.numerics.acoustics import add_noise, reverberate, synthetic_room
from core.units import SAMPLE_RATE, Array, Arrays, Samples, unit_length
from core.verification.methods import AUTO
from core.verification.model_set import ModelSet
from core.verification.voiceprint import Recipe, Sources

# The SNR of each noisy copy of the takes, and whether it is in a room.
COPIES = ((0, False), (3, False), (8, True), (0, False), (6, False), (14, True))


class Enroller(Memo):
    def __init__(self, models: ModelSet) -> None:
        super().__init__()
        self._models = models
        # The bundled dictionaries alone: a stored part must not depend on a site's.
        self._noises = NoiseLibrary(models.noises)

    def recipes(self) -> dict[str, Recipe]:
        recipe = partial(Recipe, self._models.version)
        return {
            "summary": recipe(_summary),
            "phrase": recipe(self._template),
            "dictionary": recipe(_dictionary),
            "encoder": recipe(self._anticipating_encoder),
            "ivector.nnsc": recipe(self._matched_ivector),
            "gmm": recipe(partial(self._plain, "gmm")),
            "ivector": recipe(partial(self._plain, "ivector")),
            "gmm_mel": recipe(partial(self._plain, "gmm_mel"), prepared=False),
        }

    def pretrained_recipe(self, embed: Callable[[Samples], Array], version: str) -> Recipe:
        def derive(sources: Sources) -> Arrays:
            embeddings = [embed(heard.spoken) for heard in self._with_copies(sources)]
            return {"embedding": unit_length(np.mean(embeddings, axis=0))}

        return Recipe(version, derive)

    def _plain(self, name: str, sources: Sources) -> Arrays:
        return self._models.back_ends[name].enrol(
            [*map(unenhanced, sources.in_band(sources.takes))]
        )

    def _template(self, sources: Sources) -> Arrays:
        heard, count = self._with_copies(sources), len(sources.takes)
        return self._models.aligner.enrol(heard[:count], heard[count:])

    def _anticipating_encoder(self, sources: Sources) -> Arrays:
        return self._models.back_ends["encoder"].enrol(
            [*map(unenhanced, self._with_copies(sources))]
        )

    def _matched_ivector(self, sources: Sources) -> Arrays:
        """From speech enhanced as a probe will be, so that both carry the same distortion."""
        atoms = sources.part("dictionary")["atoms"].astype(np.float32)
        enhanced = [
            nnsc.enhance(
                heard,
                heard.scored,
                Dictionaries(lambda: atoms, partial(self._noises.atoms, AUTO, heard)),
            )
            for heard in self._with_copies(sources)
        ]
        return self._models.back_ends["ivector"].enrol(enhanced)

    def _with_copies(self, sources: Sources) -> list[Recording]:
        takes = sources.takes
        return sources.once("copies", lambda: sources.in_band([*takes, *self.noisy_copies(takes)]))

    def noisy_copies(self, takes: Sequence[Recording]) -> list[Recording]:
        """The same for the same takes, so that a part derived again comes out alike."""
        rng = np.random.default_rng(0)
        copies = []
        for index, ((snr, _), (noise, room)) in enumerate(zip(COPIES, self._scenes(), strict=True)):
            take = takes[index % len(takes)]
            speech = take.samples if room is None else reverberate(take.samples, room)
            copies.append(take.degraded(add_noise(speech, noise, snr, rng)))
        return copies

    def _scenes(self) -> list[tuple[Samples, Samples | None]]:
        def make() -> list[tuple[Samples, Samples | None]]:
            rng = np.random.default_rng(0)
            # Noises that reach the speech band come first: rumble changes little.
            noises = sorted(self._models.noises.values(), key=lambda atoms: -_brightness(atoms))
            return [
                (
                    synthesise(noises[index % min(len(noises), 4)], 5 * SAMPLE_RATE, rng),
                    synthetic_room(rng) if in_room else None,
                )
                for index, (_, in_room) in enumerate(COPIES)
            ]

        return self.once("scenes", make)


def _brightness(atoms: Array) -> float:
    return float(np.average(np.arange(atoms.shape[1]), weights=atoms.sum(axis=0)))


def _summary(sources: Sources) -> Arrays:
    qualities = [take.quality for take in sources.takes]
    return {
        "narrowband": np.asarray(any(quality.narrowband for quality in qualities)),
        "clarity": np.asarray(np.mean([quality.mel_snr_db for quality in qualities])),
        "decay": np.asarray(np.mean([quality.decay_db for quality in qualities])),
        "speech_seconds": np.asarray(np.mean([quality.speech_seconds for quality in qualities])),
    }


def _dictionary(sources: Sources) -> Arrays:
    return {"atoms": learn_speech_dictionary(sources.in_band(sources.takes))}
