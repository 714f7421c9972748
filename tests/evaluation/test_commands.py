"""`sayso evaluate` and `sayso calibrate`."""

import json

import numpy as np
import pytest
from sqlalchemy import insert, select

from app.runtime.context import open_context
from app.settings import Settings
from app.storage.schema import new_id
from app.storage.tables import attempts
from app.usecases.evaluation import calibration
from core.training import calibrate
from tests.evaluation.corpora import spoken_corpus, written
from tests.harness import EXAMPLES, eventually

GRID = ["--noise", "white", "--snr", "10", "--enhancer", "none", "--scorer", "encoder"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return written(spoken_corpus(), tmp_path_factory.mktemp("corpus"))


def test_evaluate_prints_saves_and_stores_one_report_on_any_number_of_processes(
    sqlite_server, folder, tmp_path
):
    run, saved = sqlite_server.deployment.run, tmp_path / "report.json"
    alone = run("evaluate", folder, *GRID, "--processes", 1, "--output", saved)
    together = run("evaluate", folder, *GRID, "--processes", 2, "--format", "json")
    report = json.loads(saved.read_text())
    assert "white 10 dB" in alone.stdout
    assert json.loads(together.stdout)["results"] == report["results"]
    assert sqlite_server.admin.get(f"/admin/reports/{report['id']}").json() == report


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["evaluate", "nowhere"], "nowhere does not exist"),
        (["evaluate", "--scorer", "best"], "--scorer: Input should be 'fusion'"),
        (["evaluate", "--output", "report.pdf"], "name a .json, .csv or .html file"),
        (["calibrate", "FOLDER"], "Calibration needs"),
    ],
)
def test_a_mistake_is_named_without_a_traceback(sqlite_server, folder, arguments, cause):
    ended = sqlite_server.deployment.run(*(folder if a == "FOLDER" else a for a in arguments))
    assert ended.returncode == 2
    assert cause in ended.stderr
    assert "Traceback" not in ended.stderr


def with_score(evidence, score):
    return evidence | {"scores": evidence["scores"] | {"ivector_enhanced": score}}


def plant_attempts(deployment, label, count, **columns):
    """Copies of the one real attempt, with scores scattered around its own."""
    rng = np.random.default_rng(count)
    with deployment.transaction() as connection:
        real = connection.execute(select(attempts).filter_by(label=None)).mappings().first()
        shift = 0.1 if label == "genuine" else 0
        rows = [
            {
                **real,
                "id": new_id(),
                "speaker_id": f"person {number % 40}",
                "label": label,
                "evidence": with_score(real["evidence"], real["score"] + rng.normal(shift, 0.01)),
                **columns,
            }
            for number in range(count)
        ]
        connection.execute(insert(attempts), rows)


def test_labelled_attempts_move_the_threshold_of_a_running_service(sqlite_deployment):
    deployment = sqlite_deployment
    server = deployment.start(replay_check=False)

    def attempt():
        return server.verify("alice", "alice-9", scorer="ivector").json()

    def version():
        return server.admin.get("/health").json()["model_version"]

    server.enroll("alice").raise_for_status()
    before = attempt()
    # On this site impostors score as high as that owner did.
    plant_attempts(deployment, "genuine", 200)
    plant_attempts(deployment, "impostor", 2000)
    plant_attempts(deployment, "impostor", 1500, reason="replay")
    plant_attempts(deployment, "impostor", 1500, model_version="other-models")
    assert "200 genuine and 2000 impostor" in deployment.run("calibrate").stderr

    plant_attempts(deployment, "impostor", 2500)
    assert "supports false-accept" in deployment.run("calibrate", false_accept_rate=1e-4).stderr
    assert version() == before["model_version"]

    announced = deployment.run("calibrate").stdout
    eventually(lambda: version() != before["model_version"])
    after = attempt()
    assert after["model_version"] in announced
    assert (before["decision"], after["decision"]) == ("accept", "reject")
    assert after["threshold"] == pytest.approx(before["score"] + 0.035, abs=0.015)

    assert before["model_version"] in deployment.run("calibrate", "--reset").stdout
    eventually(lambda: version() == before["model_version"])


def test_a_corpus_s_calibration_is_put_in_force(tmp_path, monkeypatch):
    # Three voices give far too few trials for the real minimums, or for a strict rate.
    for minimum in "SPEAKERS", "GENUINE", "IMPOSTORS", "WRONG_PHRASES":
        monkeypatch.setattr(calibrate, f"MIN_{minimum}", 1)
    takes = EXAMPLES.glob("*-[1-6].wav")
    files = {f"{path.stem[:-2]}/door/{path.name}": path.read_bytes() for path in takes}
    corpus, scored = written(files, tmp_path / "corpus"), []
    settings = Settings(data_dir=tmp_path / "data", false_accept_rate=0.1)
    with open_context(settings) as context:
        shipped = context.engines.current.model_version
        version = calibration.from_corpus(
            context, corpus, None, [], lambda *step: scored.append(step)
        )
        context.engines.refresh()
        assert context.engines.current.model_version == version != shipped
    assert scored == [(1, 6)] * 6
