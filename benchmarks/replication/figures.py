"""Draws the four figures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.replication import published
from benchmarks.replication.measured import Measured
from benchmarks.replication.signals import Signals
from core.numerics.spectra import FRAME_RATE, FREQUENCIES
from core.units import decibels


def draw(measured: Measured, signals: Signals, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in {
        "thomsen-1.png": _dictionaries(signals),
        "thomsen-2.png": _spectrograms(signals),
        "padilla-1.png": _feature_snrs(signals),
        "padilla-2.png": _subtraction_eers(measured),
    }.items():
        figure.savefig(folder / name, dpi=90)


def _figure(height: float = 3.6) -> Figure:
    return Figure((7.5, height), layout="constrained")


def _dictionaries(signals: Signals) -> Figure:
    axes = (figure := _figure()).subplots()
    for name, mean_atom in signals.noise_atoms.items():
        axes.semilogy(FREQUENCIES / 1000, mean_atom, label=name, linewidth=1.2)
    axes.semilogy(FREQUENCIES / 1000, signals.speech_atom, "k", label="speakers", linewidth=2)
    axes.set(xlabel="Frequency, kHz", ylabel="Mean of the unit atoms", xlim=(0, 8), ylim=(1e-4, 1))
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _spectrograms(signals: Signals) -> Figure:
    grid = (figure := _figure(6)).subplots(3, 2, sharex=True, sharey=True)
    top = float(decibels(signals.spectrograms["clean"].max()))
    for axes, (name, power) in zip(grid.flat, signals.spectrograms.items(), strict=True):
        image = axes.imshow(
            decibels(power.T) - top,
            origin="lower",
            aspect="auto",
            extent=(0, len(power) / FRAME_RATE, 0, 8),
            vmin=-70,
            vmax=0,
            cmap="magma",
        )
        axes.set(title=name, xlabel="Time, s", ylabel="kHz")
        axes.label_outer()
    figure.colorbar(image, ax=grid, label="dB", shrink=0.5)
    return figure


def _feature_snrs(signals: Signals) -> Figure:
    axes = (figure := _figure()).subplots()
    for name, snrs in signals.feature_snrs.items():
        axes.plot(published.SUBTRACTION_SNRS, snrs, "o-", label=name)
    axes.set(xlabel="SNR of white noise, dB", ylabel="SNR of the mel energies, dB")
    axes.set_xticks(published.SUBTRACTION_SNRS)
    axes.legend(frameon=False)
    return figure


def _subtraction_eers(measured: Measured) -> Figure:
    axes = (figure := _figure()).subplots()
    for enhancer in published.SUBTRACTION_COLUMNS:
        results = [
            measured.result(enhancer, "white", s, "gmm_mel") for s in published.SUBTRACTION_SNRS
        ]
        low, high = 100 * np.array([result.eer_interval for result in results]).T
        axes.plot(
            published.SUBTRACTION_SNRS, measured.subtraction_eers(enhancer), "o-", label=enhancer
        )
        axes.fill_between(published.SUBTRACTION_SNRS, low, high, alpha=0.12)
    axes.set(xlabel="SNR of white noise, dB", ylabel="EER, % (95% interval shaded)", ylim=(0, None))
    axes.set_xticks(published.SUBTRACTION_SNRS)
    axes.legend(frameon=False)
    return figure
