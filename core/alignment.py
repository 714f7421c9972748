"""Dynamic time warping of a probe against a template."""

from collections.abc import Sequence

import numpy as np

from core.units import Array, unit_length

BEND = 0.1  # the cost of holding a probe frame, or of passing over one
LEAP = 0.6  # the cost of passing over any more: a cough or a clatter between words


def best_path(similarity: Array) -> Array:
    """The probe frame for each template frame, never going back. Shape: (template, probe).

    It may start and end anywhere in the probe.
    """
    rows, columns = similarity.shape
    totals = np.full((rows, columns + 2), -np.inf, np.float32)  # two columns of margin on the left
    totals[:, 2:] = similarity
    here, one_back, two_back = totals[:, 2:], totals[:, 1:-1], totals[:, :-2]
    bend, leap = np.array(BEND, np.float32), np.array(LEAP, np.float32)
    for row in range(rows - 1):
        bent = np.maximum(here[row], two_back[row]) - bend
        leapt = np.maximum.accumulate(here[row]) - leap
        here[row + 1] += np.maximum(np.maximum(one_back[row], bent), leapt)
    costs = np.array([LEAP] * columns + [BEND, 0, BEND], np.float32)
    path = [int(here[-1].argmax())]
    for earlier in here[-2::-1]:
        reach = path[-1] + 1
        path.append(int((earlier[:reach] - costs[-reach:]).argmax()))
    return np.array(path[::-1])


def averaged(takes: Sequence[Array]) -> Array:
    """One template from several takes' unit-length frames, on the timing of the middle one."""
    timing = sorted(takes, key=len)[len(takes) // 2]
    return unit_length(np.mean([take[best_path(timing @ take.T)] for take in takes], axis=0))
