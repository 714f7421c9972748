"""Which frames hold speech, from the VAD network's log-odds."""

from dataclasses import dataclass

import numpy as np

from core.features.network_input import CONTEXT_FRAMES
from core.numerics.spectra import LOUD_FRAMES, loud_level, widen
from core.units import Array, Decibels, Mask, decibels

# Among other voices the network doubts the nearest one too: its best log-odds fall to about -4.
# Steady noise can score as much, but does not swell as speech does.
_MIN_ODDS = -4.2
_MIN_SWELL: Decibels = 2.0
_SURE = 2.5  # with best log-odds below this, loudness helps to find the nearest voice
_ODDS_PER_DECIBEL = 0.7
_DOUBT = 7.0  # frames within this much of the best log-odds may be speech
_REACH = 30  # frames from likely speech


@dataclass(frozen=True)
class SpeechActivity:
    speech: Mask  # likely speech: what is measured, and learnt from
    scored: Mask  # possible speech: in doubt, scorers lose less by a pause than by a missing word


def detect(log_odds: Array, mel: Array) -> SpeechActivity:
    best = np.sort(log_odds)[-LOUD_FRAMES:].mean()
    if best <= 0 and (best < _MIN_ODDS or _swell(mel) < _MIN_SWELL):
        nothing = np.zeros(len(log_odds), bool)
        return SpeechActivity(nothing, nothing)
    if best > _SURE:
        speech = log_odds > min(0, _midway(log_odds))
    else:
        evidence = log_odds + _ODDS_PER_DECIBEL * decibels(mel.sum(axis=1))
        smoothed = np.convolve(np.pad(evidence, 4, "edge"), np.ones(9), "valid")
        speech = smoothed > _midway(smoothed)
    possible = (log_odds > min(0, best - _DOUBT)) & widen(speech, _REACH)
    return SpeechActivity(speech, widen(speech | possible, CONTEXT_FRAMES))


def _midway(evidence: Array) -> float:
    """Between the pauses and the clearest speech."""
    ranked = np.sort(evidence)
    return float(ranked[len(ranked) // 7] + ranked[-LOUD_FRAMES:].mean()) / 2


def _swell(mel: Array) -> Decibels:
    """The loudest frames over the usual one, with every band given a like say."""
    flattened = mel / (mel.mean(axis=0) + 1e-3 * mel.mean())
    return float(decibels(loud_level(flattened).item() / np.median(flattened.sum(axis=1))))
