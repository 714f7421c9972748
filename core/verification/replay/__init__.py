"""Recognising speech that has been heard before.

A fingerprint holds a take's `peaks` and `blocks`, and three checks read it: `phases` finds an
unedited copy however degraded, `rooms` one that was played aloud, and `edits` an edited one.
`python -m benchmarks.replay` measures the error rates.
"""

from collections.abc import Sequence

from core.features.recording import Recording
from core.verification.replay import blocks, edits, formats, peaks, phases, rooms


def fingerprint(recording: Recording) -> bytes:
    """Empty if the recording has next to no speech."""
    strongest = peaks.strongest_peaks(recording)
    if not len(strongest):
        return b""
    return formats.pack(strongest, blocks.blocks_of(recording.power, recording.speech))


def is_replay(recording: Recording, known: Sequence[bytes]) -> bool:
    """Whether the recording holds speech from the takes that gave the `known` fingerprints."""
    return max(replay_scores(recording, known).values()) >= 1


def replay_scores(recording: Recording, known: Sequence[bytes]) -> dict[str, float]:
    """Each check's score, as a share of its threshold."""
    known_peaks, takes = formats.unpack(known)
    if not takes:
        return dict.fromkeys(("phases", "rooms", "edits"), 0.0)
    power, texture = recording.power, blocks.texture(recording.power)
    likeliest, lags = peaks.likeliest_places(power, known_peaks)
    return {
        "phases": phases.similarity(recording.spectra, known_peaks[likeliest], lags)
        / phases.THRESHOLD,
        "rooms": rooms.evidence(power, texture, [takes[n] for n in likeliest], lags)
        / rooms.THRESHOLD,
        "edits": edits.evidence(power, texture, recording.speech, takes) / edits.THRESHOLD,
    }
