"""Evaluations outlive their processes, and leave no audio behind."""

import contextlib
import re
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import func, select

from app.storage.evaluation_tables import corpus_chunks
from tests.evaluation.corpora import ask, spoken_corpus, wait_for
from tests.harness import Server, eventually, takes_of

CHEAP = {"scorer": "encoder", "enhancer": "none"}
CONDITIONS = 13


def stored_chunks(deployment):
    with deployment.transaction() as connection:
        return connection.scalars(select(corpus_chunks.c.sealed)).all()


def on_disk(deployment):
    folders = deployment.data_dir, deployment.temporary_dir
    return b"".join(f.read_bytes() for top in folders for f in top.rglob("*") if f.is_file())


def positions(process, message):
    return [line["position"] for line in process.log_lines if line["message"] == message]


def test_a_corpus_waits_encrypted_and_its_evaluation_resumes_after_a_restart(sqlite_deployment):
    deployment, corpus = sqlite_deployment, spoken_corpus()
    first = deployment.start()
    cancelled, evaluation = (ask(first, corpus, **CHEAP).json() for _ in range(2))
    ciphertexts = [chunk[5000:5032] for chunk in stored_chunks(deployment)]
    assert any(piece in on_disk(deployment) for piece in ciphertexts)
    assert corpus["alice/door/1.wav"][20_000:20_032] not in on_disk(deployment)

    assert first.admin.delete(f"/admin/evaluations/{cancelled['id']}").status_code == 200
    assert len(stored_chunks(deployment)) == len(ciphertexts) / 2
    midway = wait_for(first, evaluation, lambda state: state["conditions_done"] > 0)
    assert first.stop() == 0
    assert midway["status"] == "running"
    assert 0 < midway["progress"] < 1

    second = deployment.start()
    ended = wait_for(second, evaluation)
    report = second.admin.get(f"/admin/reports/{ended['report_id']}").json()
    assert len(report["results"]) == CONDITIONS
    assert 0 < len(positions(second, "task started")) < CONDITIONS
    assert wait_for(second, cancelled)["status"] == "cancelled"
    assert not stored_chunks(deployment)
    assert not any(piece in on_disk(deployment) for piece in ciphertexts)
    assert b"alice" not in on_disk(deployment)


def test_an_uploaded_corpus_is_in_memory_once(sqlite_deployment):
    server, size = sqlite_deployment.start(run_jobs=False), 60 * 2**20
    status = Path(f"/proc/{server.process.pid}/status")
    if not status.exists():
        pytest.skip("only Linux tells the peak memory of a running process")

    def peak():
        return 1024 * int(re.search(r"VmHWM:\s+(\d+)", status.read_text())[1])

    before = peak()
    padding = dict.fromkeys(["one.bin", "two.bin"], bytes(size // 2))
    assert ask(server, spoken_corpus() | padding).status_code == 202
    assert peak() - before < 1.5 * size


def test_two_workers_share_the_tasks_and_one_finishes_those_of_the_killed(deploy):
    with deploy("postgresql") as deployment, contextlib.ExitStack() as cleanup:
        server = deployment.start(run_jobs=False)
        command = [*deployment.command, "worker"]
        doomed, survivor = (
            Server(deployment, command, deployment.environment, deployment.folder / log)
            for log in ("doomed.log", "survivor.log")
        )
        for worker in doomed, survivor:
            cleanup.callback(worker.close)
        eventually(lambda: all("job worker ready" in each.log for each in (doomed, survivor)))
        evaluation = ask(server, spoken_corpus(), **CHEAP).json()
        (taken,) = eventually(lambda: positions(doomed, "task started"))
        doomed.kill()
        assert not positions(doomed, "task ended")

        ended = wait_for(server, evaluation)
        assert (ended["status"], ended["conditions_done"]) == ("done", CONDITIONS)
        assert taken in positions(survivor, "task started")
        assert "task of a silent worker resumed" in survivor.log
        assert not positions(server, "task started")
        with deployment.transaction() as connection:
            assert connection.scalar(select(func.count()).select_from(corpus_chunks)) == 0
        assert survivor.stop() == 0


def test_a_task_that_an_outage_cuts_short_is_tried_again(deploy):
    with deploy("postgresql") as deployment:
        server = deployment.start()
        evaluation = ask(server, spoken_corpus(), noise="white", snr=20, **CHEAP).json()
        with contextlib.closing(psycopg.connect(deployment.database_url)) as holder:
            holder.execute("SELECT FROM evaluation_tasks FOR UPDATE")  # so no task ends too soon
            eventually(lambda: positions(server, "task started"))
            with deployment.outage():
                eventually(lambda: "retried" in server.log and "chore postponed" in server.log)

        ended = wait_for(server, evaluation)
        assert (ended["status"], ended["conditions_done"]) == ("done", 2)
        first, *later = positions(server, "task started")
        assert first in later
        assert "job worker died" not in server.log
        assert not stored_chunks(deployment)


def test_the_enrolled_are_evaluated_leaving_one_take_out_and_without_the_erased(sqlite_deployment):
    server = sqlite_deployment.start()
    assert ask(server).json()["code"] == "no_trials"
    for voice in "alice", "bob", "carol":
        server.enroll(voice, takes_of(voice)).raise_for_status()
    evaluation = ask(server, noise="white", snr=20, **CHEAP).json()
    wait_for(server, evaluation, lambda state: state["status"] == "running")
    server.admin.delete("/speakers/carol").raise_for_status()

    report = server.admin.get(f"/admin/reports/{wait_for(server, evaluation)['report_id']}")
    last = report.json()["results"][-1]
    assert (last["targets"], last["impostors"], last["eer"]) == (6, 18, 0)
    assert "one sitting" in report.json()["notes"][0]
    assert "A speaker was erased" in report.json()["notes"][-1]
    assert "alice" not in report.text
