"""The check that a site's noise dictionary must pass before `auto` may choose it.

A dictionary that soaks up speech leaves only what the claimed speaker's atoms explain, which makes
anyone sound like that speaker. No real speech ships, so the example voices play the impostors.
"""

from functools import partial
from pathlib import Path

import numpy as np

from core.acoustics import add_noise
from core.audio import read_audio
from core.engine import Engine
from core.methods import Method
from core.units import Array

EXAMPLES = Path(__file__).parents[1] / "examples"
VOICES = ("alice", "bob", "carol")
SNRS = (0, 10, 30)
TOLERANCE = 0.03  # of the i-vector's cosine: twice what another draw of the noise moves it


def admits_more_impostors(engine: Engine, name: str, dictionary: Array) -> bool:
    """Do impostors come closer to the threshold, in its noise, than with any bundled dictionary?"""
    engine = engine.with_noises({name: dictionary})
    takes = {
        voice: [engine.listen(read_audio(EXAMPLES / f"{voice}-{take}.wav")) for take in (1, 2, 3)]
        for voice in VOICES
    }
    voiceprints = {voice: engine.voiceprint(partial(list, own)) for voice, own in takes.items()}

    def closeness(noise: str) -> Array:
        """The impostors' mean score less the threshold, for each of the two NNSC enhancers."""
        rng = np.random.default_rng(0)
        methods = [Method("nnsc", "ivector", noise), Method("nnsc_basic", "ivector", noise)]
        margins = []
        for voice, own in takes.items():
            for take, snr in zip(own, SNRS, strict=True):
                background = engine.synthetic_noise(noise, len(take.samples), rng)
                probe = take.degraded(add_noise(take.samples, background, snr, rng))
                for claimed in set(VOICES) - {voice}:
                    outcomes = [
                        engine.verify(probe, voiceprints[claimed], each) for each in methods
                    ]
                    margins.append([(each.score or 0) - each.threshold for each in outcomes])
        return np.asarray(np.mean(margins, axis=0))

    bundled = np.max([closeness(noise) for noise in engine.models.noises if noise != name], axis=0)
    return bool(np.any(closeness(name) > bundled + TOLERANCE))
