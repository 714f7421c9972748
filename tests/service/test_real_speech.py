"""Recordings of people, which are not part of the repository."""

import csv
from collections import defaultdict

from tests.harness import outcome

SPEAKERS = 5


def test_corpus_speakers_are_verified_after_a_restart(deployment, corpus):
    with (corpus / "phrases.csv").open(encoding="utf-8") as manifest:
        rows = [row for row in csv.DictReader(manifest) if row["split"] == "dev"]
    takes = defaultdict(list)
    for row in rows:
        if row["phrase"] == rows[0]["phrase"]:
            takes[row["speaker"], row["role"]].append(corpus / row["path"])
    speakers = sorted({speaker for speaker, _ in takes})[:SPEAKERS]

    server = deployment.start()
    for speaker in speakers:
        assert server.enroll(speaker, takes[speaker, "enroll"]).status_code == 201
    assert server.stop() == 0

    server = deployment.start()
    owners, impostors = [], []
    for speaker, other in zip(speakers, speakers[1:] + speakers[:1], strict=True):
        owners += [outcome(server.verify(speaker, take))[0] for take in takes[speaker, "probe"][:3]]
        impostors += [
            outcome(server.verify(speaker, take))[0] for take in takes[other, "probe"][:3]
        ]
    assert impostors == ["reject"] * 3 * SPEAKERS
    assert owners.count("accept") >= 0.85 * 3 * SPEAKERS


def test_a_recording_gets_one_decision_however_it_was_saved(lenient, uploads, speaker_id):
    lenient.enroll(speaker_id, sorted(uploads.glob("enroll-*.wav"))).raise_for_status()
    files = [uploads / "reference.wav", *sorted((uploads / "same").iterdir())]
    outcomes = {file.name: outcome(lenient.verify(speaker_id, file)) for file in files}
    assert outcomes == {file.name: ("accept", None) for file in files}


def test_bad_uploads_are_refused_with_their_cause(lenient, uploads):
    unreadable, empty = (422, "unreadable_audio"), ("inconclusive", "too_little_speech")
    files = (uploads / "bad").iterdir()
    assert {file.name: outcome(lenient.verify("alice", file)) for file in files} == {
        "350-samples.wav": empty,
        "cut-header.wav": unreadable,
        "empty.wav": unreadable,
        "nan.wav": unreadable,
        "noise-only.wav": empty,
        "one-hour.flac": (422, "audio_too_long"),
        "text.wav": unreadable,
        "zeros.wav": empty,
    }
