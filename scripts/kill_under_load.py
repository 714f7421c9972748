"""Kills a busy service again and again, and checks that what it acknowledged is whole.

python -m scripts.kill_under_load [--kills 50] [--postgres]

With --postgres it runs a cluster of its own, and kills in turn the server, the database and both.
"""

import argparse
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle, islice
from uuid import uuid4

import httpx
from sqlalchemy import Table, func, select

from app.storage import tables
from app.storage.database import Database
from tests.harness import Deployment, Server, eventually, outcome, takes_of, temporary_deployment
from tests.postgresql import Cluster, own_cluster

CLIENTS = 4
TAKES = 3
SERVER, DATABASE = "server", "database"
TURNS = [{SERVER}, {DATABASE}, {SERVER, DATABASE}]


@dataclass
class Ledger:
    """What the clients were told. A request that the kill cut off may have gone either way."""

    voices: dict[str, set[str | None]] = field(default_factory=dict)  # None: not enrolled
    decisions: dict[str, str] = field(default_factory=dict)  # by attempt id
    spent: set[tuple[str, str]] = field(default_factory=set)  # speaker, and the accepted voice
    enrolments: int = 0
    cut_off: int = 0
    replays: int = 0
    kills: Counter[str] = field(default_factory=Counter)

    def has_more_attempts_than(self, count: int) -> bool:
        return len(self.decisions) > count


def require(holds: object, fault: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {fault}")


def live_one_life(server: Server, ledger: Ledger, rng: random.Random) -> None:
    """Enrols and verifies a new speaker, then perhaps replaces and erases them."""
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
            reply = server.verify(speaker, f"{voice}-4").raise_for_status().json()
            require(reply["decision"] == "accept", f"{speaker} was not accepted as {voice}")
            ledger.spent.add((speaker, voice))
            ledger.decisions[reply["attempt_id"]] = reply["decision"]


def keep_busy(server: Server, ledger: Ledger, rng: random.Random, killing: threading.Event) -> None:
    try:
        while True:
            live_one_life(server, ledger, rng)
    except httpx.HTTPStatusError as error:
        answer = outcome(error.response)
        require(killing.is_set() and answer == (503, "database_unavailable"), f"got {answer}")
    except httpx.TransportError as error:
        require(killing.is_set(), f"a request failed before the kill: {error!r}")
    ledger.cut_off += 1


def check_storage(deployment: Deployment, ledger: Ledger, parts: int) -> None:
    """Before any restart, which would derive what a voiceprint lacks."""
    with closing(Database(deployment.database_url)) as database, database.snapshot() as connection:

        def count(table: Table, **values: object) -> Counter[str]:
            query = select(table.c.speaker_id, func.count()).filter_by(**values)
            return Counter(dict(connection.execute(query.group_by(table.c.speaker_id)).all()))

        audited = count(tables.audit_events, action="enroll")
        audited += count(tables.audit_events, action="replace")
        stored = count(tables.speakers)
        takes, voiceprints = count(tables.takes), count(tables.voiceprint_parts)
        fingerprints = count(tables.fingerprints, enrolled=True)
        remembered = count(tables.fingerprints, enrolled=False)
        accepted = count(tables.attempts, decision="accept")
        attempts = connection.execute(select(*tables.attempts.c["id", "decision"]))
        decisions = {row.id: row.decision for row in attempts}
    require(ledger.decisions.items() <= decisions.items(), "an acknowledged attempt was lost")
    for speaker, voices in ledger.voices.items():
        if speaker not in stored:
            require(None in voices, f"the acknowledged enrolment of {speaker} was lost")
            continue
        require(voices != {None}, f"{speaker} is back after an acknowledged erasure")
        found = takes[speaker], voiceprints[speaker], fingerprints[speaker]
        require(found == (TAKES, parts, TAKES * audited[speaker]), f"{speaker} is half written")
        require(remembered[speaker] == accepted[speaker], f"an accept of {speaker} is half written")


def check_replays(server: Server, ledger: Ledger) -> None:
    """Each recording accepted since the last check, if its voice is surely still enrolled."""
    while ledger.spent:
        speaker, voice = ledger.spent.pop()
        if ledger.voices[speaker] == {voice}:
            again = outcome(server.verify(speaker, f"{voice}-4"))
            require(again == ("reject", "replay"), f"a used recording of {speaker} got {again}")
            ledger.replays += 1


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


def kill_under_load(
    server: Server, cluster: Cluster | None, victims: set[str], ledger: Ledger, rng: random.Random
) -> None:
    killing, attempts = threading.Event(), len(ledger.decisions)
    with ThreadPoolExecutor(CLIENTS) as pool:
        seeds = [random.Random(rng.random()) for _ in range(CLIENTS)]
        clients = [pool.submit(keep_busy, server, ledger, seed, killing) for seed in seeds]
        try:
            eventually(partial(ledger.has_more_attempts_than, attempts))
            time.sleep(rng.uniform(0, 2))
        finally:
            killing.set()
            if cluster and DATABASE in victims:
                cluster.crash()
            if SERVER in victims:
                server.kill()
    for client in clients:
        client.result()
    ledger.kills.update(victims)


def wait_until_healthy(server: Server, workers: int) -> None:
    """Each worker has to find out that its connections are dead, which it does within a second."""
    time.sleep(2 if workers > 1 else 0)
    eventually(lambda: server.admin.get("/health").is_success)


def run(deployment: Deployment, cluster: Cluster | None, kills: int, workers: int = 1) -> Ledger:
    ledger, rng, server = Ledger(), random.Random(0), deployment.start(workers)
    server.enroll("yardstick").raise_for_status()
    parts = len(deployment.rows(tables.voiceprint_parts))
    for kill, victims in enumerate(islice(cycle(TURNS if cluster else TURNS[:1]), kills), 1):
        kill_under_load(server, cluster, victims, ledger, rng)
        if cluster and DATABASE in victims:
            cluster.start()
        check_storage(deployment, ledger, parts)
        if SERVER in victims:
            server.close()
            server = deployment.start(workers)
        else:  # it lives on, with caches that must not be ahead of the database
            wait_until_healthy(server, workers)
        check_replays(server, ledger)
        print(f"\r{kill} of {kills} kills", end="", flush=True)
    check_voices(server, ledger)
    return ledger


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--postgres", action="store_true", help="and not SQLite")
    options = parser.parse_args()
    with ExitStack() as stack:
        cluster = stack.enter_context(own_cluster()) if options.postgres else None
        deployment = stack.enter_context(temporary_deployment(cluster.url if cluster else None))
        ledger = run(deployment, cluster, options.kills, options.workers)
    database = f"PostgreSQL (itself killed in {ledger.kills[DATABASE]})" if cluster else "SQLite"
    print(
        f" on {database} cut off {ledger.cut_off} requests. Of {ledger.enrolments} acknowledged "
        f"enrolments and {len(ledger.decisions)} accepted attempts, none was lost, and none is "
        f"half written. All {ledger.replays} recordings that were sent again were replays."
    )


if __name__ == "__main__":
    main()
