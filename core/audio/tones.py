"""Finds key tones, beeps, ringing and held notes, which are purer or steadier than any voice."""

from collections.abc import Iterator

import numpy as np

from core.numerics.spectra import HOP, hann, istft, power_of, stft, widen
from core.units import SAMPLE_RATE, TINY, Array, Hertz, Mask, Samples, Spectrogram

# Samples are skipped with no filter, which is quick: a tone that folds down is still a tone.
_SHORT, _SHORT_STEP = hann(256), 2  # 32 ms, framed as everywhere else
_LONG, _LONG_STEP = hann(512), 4  # 128 ms, which parts the notes of a chord
_LONG_HOP = 4  # in short frames
_HUM: Hertz = 125  # mains hum and a DC offset lie below, and may outweigh the speech
_BIN_HZ = SAMPLE_RATE / _SHORT_STEP / len(_SHORT)
_LOBE = np.arange(-2, 3)  # the bins that one sinusoid fills

# The lowest frequency in Hz, the frames that it lasts, and its share of their power.
_BEEPS = ((600, 2, 0.99), (340, 4, 0.99), (340, 16, 0.9))
_SIGNALS, _SIGNAL_FRAMES, _SIGNAL_SHARE = slice(13, 23), 13, 0.95  # 400-690 Hz: a line's busy tone
_KEY_ROWS, _KEY_COLUMNS = slice(21, 32), slice(37, 55)  # bins of DTMF's 697-941 and 1209-1633 Hz
_KEY_FRAMES, _KEY_SHARE, _KEY_WEAKER_SHARE = 2, 0.93, 0.08
# Frames, and how far in radians a partial's phase advance may stray between them.
_SHORT_NOTE, _LONG_NOTE = (7, 0.05), (4, 0.1)
_STEADY_SHARE = 0.85
_PARTIAL_RANGE = 10**-3  # of the strongest partial's power
_ABOVE_NOISE = 5.0
_AUDIBLE = 1e-4  # of the loudest frame's power: below it, codecs leave tones of their own

_EDGE_FRAMES, _LONG_EDGE_FRAMES = 2, 7  # a tone's ends fill only part of a frame
_GAP_FRAMES, _WORD_FRAMES = 10, 20  # at most between two notes, and at least in any speech
_SILENT = 1e-7
_ABOVE_BACKGROUND = 4.0
_ECHO_SHARE = 0.8  # of a frame's power, in the bins of the tone beside it
_BENEATH = 0.003  # of a tone's power: speech any fainter could not be judged
_UNCHANGING = 0.05  # of its power
# How long a vowel may pass for a tone, by whether its strongest partial lies low or high.
_LOW_VOWEL: Hertz = 600
_LOW_VOWEL_FRAMES, _HIGH_VOWEL_FRAMES = 40, 16
_VOWEL_EDGE = 0.05  # of its power, in the frame beside it

# A beep over other sound: frames and stray as for a note, and its least share of the power.
_OVERLAID, _OVERLAID_SHARE = ((5, 0.04), (9, 0.1)), 0.4
_OVERLAID_LOWEST: Hertz = 340
_LEVEL_SWING = 0.75  # its least amplitude over its greatest
_ONSET = 0.05  # of its power, two frames before it starts and after it ends
_NOTCH_BINS = 2  # on each side


def find_tones(samples: Samples) -> Mask:
    """For each HOP samples, whether they hold a tone that stands out from the background.

    A hum or a tune that goes on beneath speech is not marked: the pauses must show that noise.
    """
    return _find(samples, *_analysed(samples, _SHORT, _SHORT_STEP))


def without_tones(samples: Samples) -> Samples:
    """Cuts out the tones that sound alone, and filters out beeps that lie over other sound."""
    spectra, power = _analysed(samples, _SHORT, _SHORT_STEP)
    tones = _find(samples, spectra, power)
    if beeps := list(_overlaid_beeps(spectra, power, np.append(tones, False))):
        samples = _notched(samples, beeps)
    return samples[~np.repeat(tones, HOP)[: len(samples)]] if tones.any() else samples


def _find(samples: Samples, spectra: Array, power: Spectrogram) -> Mask:
    levels = power.sum(axis=1) + TINY**2
    found = _beeps(power, levels) | _keys(power, levels) | _notes(spectra, power, *_SHORT_NOTE)
    chords = _notes(*_analysed(samples, _LONG, _LONG_STEP), *_LONG_NOTE)
    if found.any() or chords.any():
        chords = np.repeat(chords, _LONG_HOP)[_LONG_HOP // 2 :]
        chords = np.pad(chords, (0, _LONG_HOP))[: len(found)] & ~found
        certain = found | chords
        found = widen(found, _EDGE_FRAMES) | widen(chords, _LONG_EDGE_FRAMES)
        found = ~_lasting(~found, _GAP_FRAMES)
        if found.all() or np.count_nonzero(_lasting(~certain, _GAP_FRAMES)) < _WORD_FRAMES:
            found[:] = not _covers_other_sound(power, levels)
        else:
            found = _prominent(found, certain, power, levels)
    return (found[:-1] | found[1:])[: -(-len(samples) // HOP)]


def _analysed(samples: Samples, window: Array, step: int) -> tuple[Array, Spectrogram]:
    spectra = stft(samples[::step], window)
    power = power_of(spectra)
    power[:, : round(_HUM * len(window) * step / SAMPLE_RATE)] = 0
    return spectra, power


def _lasting(mask: Mask, frames: int) -> Mask:
    """The runs of at least that many frames."""
    if np.count_nonzero(mask) < frames:
        return np.zeros_like(mask)
    return _covered(np.convolve(mask, np.ones(frames), "valid") == frames, frames)


def _covered(starts: Mask, frames: int) -> Mask:
    return np.convolve(starts, np.ones(frames)) > 0


def _peak(power: Spectrogram, band: slice) -> tuple[Array, Array]:
    """Each frame's strongest bin in the band, and the power of the sinusoid there."""
    bins = power[:, band].argmax(axis=1) + band.start
    return bins, power[np.arange(len(power))[:, None], bins[:, None] + _LOBE].sum(axis=1)


def _beeps(power: Spectrogram, levels: Array) -> Mask:
    bins, peak = _peak(power, slice(2, -2))
    found = _lasting(power[:, _SIGNALS].sum(axis=1) > _SIGNAL_SHARE * levels, _SIGNAL_FRAMES)
    for lowest, frames, share in _BEEPS:
        found |= _lasting((bins * _BIN_HZ > lowest) & (peak > share * levels), frames)
    return found


def _keys(power: Spectrogram, levels: Array) -> Mask:
    (_, row), (_, column) = _peak(power, _KEY_ROWS), _peak(power, _KEY_COLUMNS)
    both = np.minimum(row, column) > _KEY_WEAKER_SHARE * levels
    return _lasting(both & (row + column > _KEY_SHARE * levels), _KEY_FRAMES)


def _notes(spectra: Array, power: Spectrogram, frames: int, stray: float) -> Mask:
    """Where nearly every partial holds its frequency. A voice's upper harmonics never do."""
    if len(spectra) < frames:
        return np.zeros(len(spectra), bool)
    spans = np.arange(len(spectra) - frames + 1)[:, None] + np.arange(frames)
    # The strongest partial alone rules out nearly all speech, at little cost.
    strongest = power[spans[:, frames // 2], 2:-1].argmax(axis=1) + 2
    held = _is_steady(spectra[spans, strongest[:, None]], stray)
    levels = power.sum(axis=1)
    held &= levels[spans[:, frames // 2]] > _AUDIBLE * levels.max()
    if held.any():
        spans = spans[held]
        mean = power[spans].mean(axis=1)
        floor = np.maximum(
            _PARTIAL_RANGE * mean.max(axis=1), _ABOVE_NOISE * np.percentile(mean, 25, axis=1)
        )
        weights = np.sqrt(mean) * (mean > floor[:, None])
        steady = weights * _is_steady(spectra[spans], 2 * stray)
        held[held] = steady.sum(axis=1) > _STEADY_SHARE * weights.sum(axis=1)
    return _covered(held, frames)


def _is_steady(values: Array, stray: float) -> Mask:
    """Whether the phase advances evenly along axis 1, by its circular standard deviation."""
    advances = values[:, 1:] * values[:, :-1].conj()
    agreement = np.abs((advances / (np.abs(advances) + TINY**2)).mean(axis=1))
    return np.asarray(agreement > 1 - stray**2 / 2)


def _covers_other_sound(power: Spectrogram, levels: Array) -> bool:
    """Whether something comes and goes beneath one unchanging tone, as speech does under a buzz."""
    usual = np.median(power, axis=0)
    excess = np.maximum(power - _ABOVE_BACKGROUND * usual, 0).sum(axis=1)
    is_tune = np.median(excess) > _UNCHANGING * usual.sum() or usual.sum() < np.median(levels) / 2
    return not is_tune and bool(_lasting(excess > _BENEATH * usual.sum(), _GAP_FRAMES).any())


def _prominent(tones: Mask, certain: Mask, power: Spectrogram, levels: Array) -> Mask:
    """The tones that stand out from the rest of the recording."""
    rest = ~tones & (levels > _SILENT * levels.max())
    if not rest.any():
        return tones
    background = _ABOVE_BACKGROUND * np.percentile(levels[rest], 10)
    usual = _ABOVE_BACKGROUND * np.median(power[rest], axis=0)
    padded, kept = np.pad(levels, 1), np.zeros_like(tones)
    for start, end in np.flatnonzero(np.diff(tones, prepend=False, append=False)).reshape(-1, 2):
        spectrum = np.percentile(power[start:end][certain[start:end]], 75, axis=0)
        level, peak = spectrum.sum(), spectrum.argmax()
        # A vowel can be steady for a moment, but the rest of its word lies beside it.
        beside = max(padded[start], padded[end + 1])
        longest = _LOW_VOWEL_FRAMES if peak * _BIN_HZ < _LOW_VOWEL else _HIGH_VOWEL_FRAMES
        in_word = end - start < longest and beside > max(_VOWEL_EDGE * level, background)
        if level > background and spectrum[peak] > usual[peak] and not in_word:
            # A room or a codec unsettles a tone's start, and draws out its end.
            own = power @ (spectrum > _VOWEL_EDGE * spectrum[peak])
            kept[_extended(slice(start, end), own > _ECHO_SHARE * levels)] = True
    return kept


def _extended(frames: slice, mask: Mask) -> slice:
    """With the true frames that adjoin it."""
    before = np.append(mask[: frames.start][::-1], False).argmin()
    after = np.append(mask[frames.stop :], False).argmin()
    return slice(frames.start - before, frames.stop + after)


def _overlaid_beeps(spectra: Array, power: Spectrogram, cut: Mask) -> Iterator[tuple[slice, slice]]:
    """The steady frames, and all, of each partial that is abrupt and holds pitch and level."""
    bins, peak = _peak(power, slice(2, -2))
    levels = power.sum(axis=1)
    unseen = (bins * _BIN_HZ > _OVERLAID_LOWEST) & (peak > _OVERLAID_SHARE * levels)
    unseen &= (levels > _AUDIBLE * levels.max()) & ~np.resize(cut, len(levels))
    for frames, stray in _OVERLAID:
        centres = np.flatnonzero(unseen[frames // 2 : -(frames // 2)]) + frames // 2
        values = spectra[centres[:, None] + np.arange(frames) - frames // 2, bins[centres, None]]
        amplitudes = np.abs(values)
        level = amplitudes.min(axis=1) > _LEVEL_SWING * amplitudes.max(axis=1)
        for centre in centres[level & _is_steady(values, stray)]:
            if not unseen[centre]:
                continue
            column = power[:, bins[centre]]
            beep = _extended(slice(centre, centre + 1), column > column[centre] / 2)
            unseen[beep] = False
            usual = _ABOVE_BACKGROUND * np.median(column)
            near = power[max(beep.start - 2, 0), bins[centre] + _LOBE].max()
            abrupt = beep.start < 2 or near < _ONSET * column[centre]
            abrupt &= column[beep.stop + 1 : beep.stop + 2].sum() < _ONSET * column[centre]
            inner = slice(beep.start + 1, beep.stop - 1)
            steady = _is_steady(spectra[None, inner, bins[centre]], 2 * stray)[0]
            if abrupt and steady and column[centre] > usual:
                yield inner, _extended(beep, column > max(usual, _AUDIBLE * column[centre]))


def _notched(samples: Samples, beeps: list[tuple[slice, slice]]) -> Samples:
    """Without each partial that stays level, and above its usual level, throughout a beep."""
    spectra = stft(samples)
    power = power_of(spectra)
    usual = _ABOVE_BACKGROUND * np.median(power, axis=0)
    for steady, whole in beeps:
        least, most = power[steady].min(axis=0), power[steady].max(axis=0)
        spectra[whole, widen((least > usual) & (least > most / 4), _NOTCH_BINS)] = 0
    return istft(spectra, len(samples))
