"""Dynamic time warping of a probe against a template. Similarities are (template, probe)."""

from collections.abc import Sequence

import numpy as np

from core.units import Array, unit_length

BEND = 0.15  # the cost of holding a probe frame, or of passing over one
LEAP = 0.6  # the cost of passing over any more: a pause, a cough or a clatter between words


def _totals(similarity: Array, *, in_order: bool) -> Array:
    """The best path's similarities less its costs, up to each pair of frames."""
    rows, columns = similarity.shape
    totals = np.full((rows, columns + 2), -np.inf, np.float32)  # two columns of margin on the left
    totals[:, 2:] = similarity
    here, one_back, two_back = totals[:, 2:], totals[:, 1:-1], totals[:, :-2]
    bend, leap = np.array(BEND, np.float32), np.array(LEAP, np.float32)
    for row in range(rows - 1):
        origin = np.maximum.accumulate(here[row]) if in_order else here[row].max()
        bent = np.maximum(here[row], two_back[row]) - bend
        here[row + 1] += np.maximum(np.maximum(one_back[row], bent), origin - leap)
    return here


def best_path(similarity: Array) -> tuple[Array, float]:
    """The probe frame for each template frame, never going back, and the path's mean score.

    It may start and end anywhere in the probe.
    """
    totals = _totals(similarity, in_order=True)
    costs = np.array([LEAP] * similarity.shape[1] + [BEND, 0, BEND], np.float32)
    path = [int(totals[-1].argmax())]
    for earlier in totals[-2::-1]:
        reach = path[-1] + 1
        path.append(int((earlier[:reach] - costs[-reach:]).argmax()))
    return np.array(path[::-1]), float(totals[-1].max()) / len(totals)


def score_in_any_order(similarity: Array) -> float:
    """The mean score of the best path that may also leap back."""
    return float(_totals(similarity, in_order=False)[-1].max()) / len(similarity)


def averaged(timing: Array, takes: Sequence[Array]) -> Array:
    """One template from several takes' unit-length frames, each aligned with `timing`."""
    return unit_length(np.mean([take[best_path(timing @ take.T)[0]] for take in takes], axis=0))
