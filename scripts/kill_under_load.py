"""Kills a busy server again and again, and checks that what it acknowledged is whole.

python -m scripts.kill_under_load [--kills 50] [--postgres postgresql://USER@HOST/postgres]
"""

import argparse
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from uuid import uuid4

import httpx
from sqlalchemy import Table, func, select

from app.storage import tables
from core.verification.pipeline import Pipeline
from tests.harness import Deployment, Server, eventually, outcome, takes_of, temporary_deployment

CLIENTS = 4
TAKES = 3


@dataclass
class Ledger:
    """What the clients were told. A request that the kill cut off may have gone either way."""

    voices: dict[str, set[str | None]] = field(default_factory=dict)  # None: not enrolled
    attempts: set[str] = field(default_factory=set)
    enrolments: int = 0
    cut_off: int = 0

    def has_more_attempts_than(self, count: int) -> bool:
        return len(self.attempts) > count


def require(holds: object, fault: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {fault}")


def keep_busy(server: Server, ledger: Ledger, rng: random.Random) -> None:
    """Enrols, verifies, replaces and erases until the server is gone."""
    with suppress(httpx.TransportError):
        while True:
            speaker = uuid4().hex
            ledger.voices[speaker] = {None}
            for voice in ["alice", "bob", None][: rng.randint(1, 3)]:
                ledger.voices[speaker].add(voice)
                if voice is None:
                    server.admin.delete(f"/speakers/{speaker}").raise_for_status()
                else:
                    server.enroll(speaker, takes_of(voice), replace=True).raise_for_status()
                ledger.voices[speaker] = {voice}
                if voice:
                    ledger.enrolments += 1
                    reply = server.verify(speaker, f"{voice}-4").raise_for_status()
                    ledger.attempts.add(reply.json()["attempt_id"])
    ledger.cut_off += 1


def check_storage(deployment: Deployment, ledger: Ledger, parts: int) -> None:
    """Before any restart, which would derive what a voiceprint lacks."""
    with deployment.transaction() as connection:

        def count(table: Table, **values: object) -> Counter[str]:
            query = select(table.c.speaker_id, func.count()).filter_by(**values)
            return Counter(dict(connection.execute(query.group_by(table.c.speaker_id)).all()))

        audited = count(tables.audit_events, action="enroll")
        audited += count(tables.audit_events, action="replace")
        stored = count(tables.speakers)
        takes, voiceprints = count(tables.takes), count(tables.voiceprint_parts)
        fingerprints = count(tables.fingerprints, enrolled=True)
        attempts = set(connection.scalars(select(tables.attempts.c.id)))
    require(ledger.attempts <= attempts, "an acknowledged attempt was lost")
    for speaker, voices in ledger.voices.items():
        if speaker not in stored:
            require(None in voices, f"the acknowledged enrolment of {speaker} was lost")
            continue
        require(voices != {None}, f"{speaker} is back after an acknowledged erasure")
        found = takes[speaker], voiceprints[speaker], fingerprints[speaker]
        require(found == (TAKES, parts, TAKES * audited[speaker]), f"{speaker} is half written")


def check_voices(server: Server, ledger: Ledger) -> None:
    for speaker, voices in ledger.voices.items():
        heard: set[str | None] = set()
        for voice in ("alice", "bob"):
            response = server.verify(speaker, f"{voice}-5")
            if outcome(response) == (404, "not_enrolled"):
                heard.add(None)
            elif response.raise_for_status().json()["decision"] == "accept":
                heard.add(voice)
        require(len(heard) == 1 and heard <= voices, f"{speaker} is {heard}, not one of {voices}")


def run(deployment: Deployment, kills: int, workers: int) -> Ledger:
    ledger, rng, parts = Ledger(), random.Random(0), len(Pipeline().default_part_keys)
    for kill in range(1, kills + 1):
        server = deployment.start(workers)
        with ThreadPoolExecutor(CLIENTS) as pool:
            seeds = [random.Random(rng.random()) for _ in range(CLIENTS)]
            clients = [pool.submit(keep_busy, server, ledger, seed) for seed in seeds]
            try:
                eventually(partial(ledger.has_more_attempts_than, len(ledger.attempts)))
                time.sleep(rng.uniform(0, 2))
            finally:
                server.kill()
        for client in clients:
            client.result()
        server.close()
        check_storage(deployment, ledger, parts)
        print(f"\r{kill} of {kills} kills", end="", flush=True)
    check_voices(deployment.start(), ledger)
    return ledger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--postgres", help="a server to make a database on; else SQLite")
    options = parser.parse_args()
    with temporary_deployment(options.postgres) as deployment:
        ledger = run(deployment, options.kills, options.workers)
    print(
        f" on {'PostgreSQL' if options.postgres else 'SQLite'} cut off {ledger.cut_off} requests. "
        f"Of {ledger.enrolments} acknowledged enrolments and {len(ledger.attempts)} attempts, "
        "none was lost, and none is half written."
    )


if __name__ == "__main__":
    main()
