"""One recording, and what follows from it alone: its spectrogram, speech, noise and quality."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from core.audio.tones import without_tones
from core.cache import Cache
from core.features import quality
from core.features.bandwidth import Band, band_gains, measure_bandwidth
from core.features.network_input import CONTEXT_FRAMES, network_filters, network_input
from core.features.power_spectra import PowerSpectra
from core.features.quality import Quality
from core.features.speech_detection import SpeechActivity, detect
from core.features.tidying import tidied
from core.numerics.inference import Network
from core.numerics.spectra import FRAME_RATE, HOP, istft, loud_level, power_of, stft, widen
from core.units import TINY, Array, Mask, Samples, Spectrogram

_MIN_NOISE_FRAMES = 6
_MAX_SWELL = 1.5  # of the fourth root of power: 7 dB


def analyse(vad: Network, samples: Samples) -> Recording:
    samples = tidied(without_tones(samples))  # a tone would pass for either noise or speech
    return Recording(
        stft(samples), lambda: samples, lambda mel: detect(vad(network_input(mel))[0], mel)
    )


class Recording:
    """Mono audio, scaled so that the power spectra of its loudest frames sum to one on average.

    The sparsity weights of the dictionaries only mean something at that level.
    """

    def __init__(
        self,
        spectra: Array,
        waveform: Callable[[], Samples],
        find_speech: Callable[[Array], SpeechActivity],
        band: Band = Band.WIDE,
    ) -> None:
        self.spectra = spectra  # complex, and not scaled
        self.band = band  # to which it was limited for a comparison
        self.cache = Cache()
        self._waveform = waveform
        power = power_of(spectra)
        self._level = loud_level(power).item()
        self.power: Spectrogram = power / self._level
        self.mel: Array = self.power @ network_filters()
        self.activity = find_speech(self.mel)

    def degraded(self, samples: Samples) -> Recording:
        """A copy with other samples of the same length, whose speech is known to be in place."""
        return Recording(stft(samples), lambda: samples, lambda _: self.activity)

    def in_band(self, band: Band) -> Recording:
        def limit() -> Recording:
            spectra = self.spectra * band_gains(band)
            waveform = partial(istft, spectra, len(self.samples))
            return Recording(spectra, waveform, lambda _: self.activity, band)

        return self if band is self.band else self.cache.get(band, limit)

    @cached_property
    def samples(self) -> Samples:
        samples: Samples = self._waveform() * self._level**-0.5
        return samples

    @property
    def speech(self) -> Mask:
        return self.activity.speech

    @property
    def scored(self) -> Mask:
        """The frames that scorers see: all the speech, and none of the long pauses."""
        return self.activity.scored

    @cached_property
    def unenhanced(self) -> PowerSpectra:
        return PowerSpectra(self.power[self.scored])

    @property
    def spoken(self) -> Samples:
        """The samples of the scored frames."""
        kept = np.repeat(self.scored, HOP)[HOP // 2 : HOP // 2 + len(self.samples)]
        spoken: Samples = self.samples[kept]
        return spoken

    @cached_property
    def noise(self) -> Array:
        """The mean power spectrum of the pauses; with too few of those, of the quietest frames."""
        frames = np.flatnonzero(~widen(self.speech, CONTEXT_FRAMES))
        if len(frames) < _MIN_NOISE_FRAMES:
            frames = np.argsort(self.power.sum(axis=1))[:_MIN_NOISE_FRAMES]
        # A thump, or a word that was missed, is not the background.
        loudness = (self.mel[frames] ** 0.25).sum(axis=1)
        usual = frames[loudness <= _MAX_SWELL * np.sort(loudness)[len(loudness) // 3]]
        return np.asarray(self.power[usual].mean(axis=0) + TINY)

    @cached_property
    def speech_spectrum(self) -> Array:
        """The mean power spectrum of the speech frames, noise included."""
        return np.asarray(
            self.speech.astype(np.float32) @ self.power / max(int(self.speech.sum()), 1)
        )

    @cached_property
    def quality(self) -> Quality:
        spectra = self.speech_spectrum, self.noise
        frames = int(np.count_nonzero(self.speech))
        return Quality(
            speech_seconds=frames / FRAME_RATE,
            snr_db=quality.snr(*spectra),
            mel_snr_db=quality.mel_snr(*spectra),
            bandwidth_hz=measure_bandwidth(self.spectra[self.speech], *spectra) if frames else None,
            decay_db=quality.decay(self.mel, self.speech),
            clipped_share=quality.clipped_share(self.spoken),
            ends_in_speech=bool(self.speech[:2].any() or self.speech[-3:].any()),
        )
