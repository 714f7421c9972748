"""The verdicts of docs/papers/tables.md, tried on Thomsen et al.'s own tables."""

import numpy as np
import pytest

from benchmarks.replication import findings, published
from benchmarks.replication.measured import Measured
from benchmarks.replication.signals import Signals

SIGNALS = Signals(
    probes=1,
    speech_atom=np.array([1.0, 0]),
    noise_atoms={n: np.array([1.0, n not in findings.SPEECH_LIKE]) for n in published.NOISES},
    spectrograms={},
    distortion={"ssub": 2, "mmse": 2, "nnsc_basic": 1},
    feature_snrs={},
)


class Printed(Measured):
    def __init__(self, columns=published.COLUMNS):
        self._columns = columns

    def eer(self, enhancer, noise, snr):
        return published.EERS[noise][published.SNRS.index(snr)][self._columns.index(enhancer)]


def test_the_published_table_1_follows_from_tables_2_to_6():
    gains = [[Printed().mean_gain(e, snr) for e in published.ENHANCERS] for snr in published.SNRS]
    assert np.array(gains) == pytest.approx(np.array(published.GAINS), abs=0.05)


def test_the_findings_hold_on_the_paper_s_figures_and_not_with_two_columns_swapped():
    assert {each.verdict for each in findings.thomsen(Printed(), SIGNALS)} == {"held"}
    swapped = Printed(("none", "ssub", "nnsc_basic", "wiener", "mmse"))
    failed = [each.claim for each in findings.thomsen(swapped, SIGNALS) if not each.held]
    assert {"NNSC gains the most at 0 to 10 dB", "MMSE is the worst enhancer overall"} <= {*failed}
