"""Following docs/architecture.md: one file and one line each for a new scorer and enhancer."""

import csv
import shutil

from tests.harness import ROOT, eventually, outcome

SCORER = """
import numpy as np

from core.numerics.spectra import mel_filters
from core.scoring.interface import Scorer
from core.units import unit_length


class Outline(Scorer):
    def enrol(self, takes, copies):
        return {"mean": unit_length(np.mean([*map(self.outline, takes)], axis=0))}

    def score(self, enrolled, probe):
        return {"": float(enrolled["mean"] @ self.outline(probe))}

    def outline(self, utterance):
        levels = np.log(utterance.spectra.energies(mel_filters(40, 60, 3800)).mean(axis=0) + 1e-9)
        return unit_length(levels - levels.mean())


def load(resources):
    return Outline()
"""
ENHANCER = """
from core.features.power_spectra import PowerSpectra


def enhance(recording, frames, dictionaries):
    return PowerSpectra(abs(recording.power[frames] - recording.noise))
"""


def add(package, name, source, after):
    (package / f"{name}.py").write_text(source)
    registry = package / "__init__.py"
    registry.write_text(
        registry.read_text().replace(f'"{after}",\n', f'"{after}",\n    "{name}",\n')
    )


def one_phrase_of(corpus, folder):
    """The 23 speakers who say it give just enough trials for the default false-accept rate."""
    with (corpus / "phrases.csv").open(encoding="utf-8") as manifest:
        rows = [
            row
            for row in csv.DictReader(manifest)
            if row["phrase"] == "zh-1" and int(row["take"]) <= 6
        ]
    for row in rows:
        (own := folder / row["speaker"] / "phrase").mkdir(parents=True, exist_ok=True)
        shutil.copy(corpus / row["path"], own)
    return folder


def test_a_new_scorer_and_enhancer_work_over_http(sqlite_deployment, corpus, tmp_path):
    source, deployment = tmp_path / "source", sqlite_deployment
    for name in ("app", "core", "migrations"):
        shutil.copytree(ROOT / name, source / name)
    add(source / "core/scoring", "outline", SCORER, after="encoder")
    add(source / "core/enhancement", "less_noise", ENHANCER, after="hard_ss")
    deployment.environment |= {"PYTHONPATH": str(source), "PYTHONSAFEPATH": "1"}
    server = deployment.start(replay_check=False, lockout_failures=0)
    server.enroll("alice").raise_for_status()

    def verify(take):
        return server.verify("alice", take, enhancer="less_noise", scorer="outline")

    assert outcome(verify("alice-5")) == (422, "method_not_calibrated")
    assert "outline" in server.client().get("/").text
    folder = one_phrase_of(corpus, tmp_path / "corpus")
    calibrated = deployment.run("calibrate", folder, "--methods", "less_noise:outline")
    assert calibrated.returncode == 0, calibrated.stderr
    eventually(lambda: verify("alice-5").is_success)
    owner, impostor = (verify(take).json() for take in ("alice-5", "bob-4"))
    assert owner["scores"]["outline"] == owner["score"] > impostor["score"]
    assert impostor["decision"] == "reject"
    assert outcome(server.verify("alice", "alice-5")) == ("accept", None)
