"""Models and calibrations under a running service."""

import shutil

import pytest

from app.storage import site_models
from core.audio.decoding import read_audio
from core.calibration.evidence import Input
from core.evaluation.corpora.manifest import load_corpus
from core.numerics.model_files import BUNDLED
from core.training import calibrate
from core.verification.engine import Engine
from core.verification.methods import Method
from core.verification.models import Models
from core.verification.trial import Trial
from tests.core.model_sets import with_negated_ivectors
from tests.core.tiny_encoder import write_encoder
from tests.evaluation.corpora import written
from tests.harness import EXAMPLES, eventually, outcome

ACCEPTED = ("accept", None)


def store(deployment, models_id, calibration):
    with deployment.transaction() as connection:
        site_models.store_calibration(connection, models_id, calibration.model_dump_json())


def health(server):
    return server.admin.get("/health").json()


def test_models_replaced_on_disk_do_not_reach_a_running_service(sqlite_deployment, tmp_path):
    folder = shutil.copytree(BUNDLED, tmp_path / "models")
    server = sqlite_deployment.start(models=folder, replay_check=False)
    server.enroll("alice").raise_for_status()
    before = server.verify("alice", "alice-5", scorer="ivector").json()
    shutil.rmtree(folder)
    with_negated_ivectors(folder)
    # A change of calibration makes the service build its engine anew, and so does a reset.
    engine = Engine()
    store(
        sqlite_deployment,
        engine.models.id,
        engine.calibration.model_copy(update={"same_phrase": -9}),
    )
    eventually(lambda: health(server)["model_version"] != before["model_version"])
    with sqlite_deployment.transaction() as connection:
        site_models.delete_calibrations(connection)
    eventually(lambda: health(server)["model_version"] == before["model_version"])
    assert server.verify("alice", "alice-5", scorer="ivector").json()["score"] == before["score"]


def test_a_sites_calibration_may_lack_a_method_or_be_of_other_models(sqlite_deployment):
    deployment, engine = sqlite_deployment, Engine()
    server = deployment.start()
    server.enroll("alice").raise_for_status()
    store(deployment, "older-models", engine.calibration)
    eventually(lambda: health(server)["warnings"])

    default_only = {"pairs": {Method().pair: engine.calibration.pairs[Method().pair]}}
    store(deployment, engine.models.id, engine.calibration.model_copy(update=default_only))
    eventually(lambda: not health(server)["warnings"])
    assert outcome(server.verify("alice", "alice-5", enhancer="wiener", scorer="gmm")) == ACCEPTED


def test_an_added_encoder_joins_the_fusion_of_existing_voiceprints(
    sqlite_deployment, tmp_path, monkeypatch
):
    deployment, encoder = sqlite_deployment, write_encoder(tmp_path / "encoder.onnx")
    plain = deployment.start()
    plain.enroll("alice").raise_for_status()
    plain.stop()
    assert "has no calibration" in deployment.run("serve", "--port", 0, encoder=encoder).stderr

    # Three voices give far too few trials for the real minimums, or for a strict rate.
    for minimum in "SPEAKERS", "GENUINE", "IMPOSTORS", "WRONG_PHRASES":
        monkeypatch.setattr(calibrate, f"MIN_{minimum}", 1)
    files = {
        f"{path.stem[:-2]}/door/{path.name}": path.read_bytes()
        for path in EXAMPLES.glob("*-[1-7].wav")
    }
    models, corpus = Models(encoder=encoder), load_corpus(written(files, tmp_path / "corpus"))
    methods = [Method(), Method("none")]
    observations = calibrate.gather(models, corpus, methods, lambda: None)
    store(deployment, models.id, calibrate.fit(models, observations, methods))

    server = deployment.start(encoder=encoder, false_accept_rate=0.1)
    owner, impostor = (server.verify("alice", take).json() for take in ("alice-8", "bob-4"))
    assert (owner["decision"], impostor["decision"]) == ("accept", "reject")
    assert owner["model_version"].startswith(models.id)
    takes, probe = (
        [*map(read_audio, [EXAMPLES / f"alice-{n}.wav" for n in (1, 2, 3)])],
        read_audio(EXAMPLES / "alice-8.wav"),
    )
    trial = Trial(
        models.scorers,
        models.noise_library,
        models.analyse(probe),
        models.voiceprint(lambda: [*map(models.analyse, takes)]),
    )
    expected = trial.evidence(Method(), [Input("pretrained", False)]).scores["pretrained"]
    assert owner["scores"]["pretrained"] == pytest.approx(expected, abs=1e-4)
