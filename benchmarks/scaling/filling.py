"""Fills a database with copies of one real speaker and of their attempts."""

import random
from datetime import timedelta

from sqlalchemy import Table, insert

from app.storage import tables
from app.storage.cipher import Key, Keyring
from app.storage.private_files import read_secret
from app.storage.schema import new_id, now
from benchmarks.scaling.load import Client, three_seconds
from tests.harness import Deployment, Server, takes_of

ORIGINAL = "original"
EARLIER_LOGINS = 20  # so that each speaker has fingerprints to check; they use the first probes
LABELLED_SHARE = 0.05
IMPOSTOR_SHARE = 0.1
SPEAKERS_A_COMMIT, ATTEMPTS_A_COMMIT = 50, 10_000


def speaker_name(number: int) -> str:
    return f"speaker-{number:06}"


def enrol_original(server: Server) -> None:
    server.enroll(ORIGINAL, [three_seconds(take) for take in takes_of("alice")]).raise_for_status()


def fill(server: Server, speakers: int, attempts: int = 0) -> None:
    enrol_original(server)
    client = Client(server)
    for probe in range(EARLIER_LOGINS):
        client.verify(ORIGINAL, probe)
    client.close()
    server.verify(ORIGINAL, "bob-4").raise_for_status()
    _copy_speakers(server.deployment, speakers)
    _copy_attempts(server.deployment, speakers, attempts)


def _copy_speakers(deployment: Deployment, count: int) -> None:
    secret = deployment.environment.get("SAYSO_ENCRYPTION_KEY")
    key = Key(secret or read_secret(deployment.data_dir / "encryption.key"))
    (speaker,), (enrolment,) = map(deployment.rows, (tables.speakers, tables.enrolments))
    sealed = {
        table: [(row, Keyring().add([key]).open(table, row)) for row in deployment.rows(table)]
        for table in (tables.takes, tables.voiceprint_parts, tables.fingerprints)
    }

    def rows_of(name: str) -> dict[Table, list[dict[str, object]]]:
        own = {"speaker_id": name, "enrolment_id": new_id()}
        return {
            tables.speakers: [{**speaker, "speaker_id": name, "subject": new_id()}],
            tables.enrolments: [{**enrolment, "speaker_id": name, "id": own["enrolment_id"]}],
        } | {
            table: [key.seal(table, {**row, **own}, data) for row, data in rows]
            for table, rows in sealed.items()
        }

    for first in range(0, count, SPEAKERS_A_COMMIT):
        numbers = range(first, min(first + SPEAKERS_A_COMMIT, count))
        copies = [rows_of(speaker_name(number)) for number in numbers]
        with deployment.transaction() as connection:
            for table in copies[0]:
                connection.execute(insert(table), [row for copy in copies for row in copy[table]])


def _copy_attempts(deployment: Deployment, speakers: int, count: int) -> None:
    """Spread over the last 300 days, with scores and SNRs that vary."""
    *genuine, impostor = sorted(deployment.rows(tables.attempts), key=lambda row: row["id"])
    rng, end = random.Random(0), now()

    def row(number: int) -> dict[str, object]:
        moment = end - timedelta(days=300) * (1 - number / count)
        is_impostor = rng.random() < IMPOSTOR_SHARE
        original = impostor if is_impostor else rng.choice(genuine)
        label = "impostor" if is_impostor else "genuine"
        return {
            **original,
            "id": new_id(moment),
            "created_at": moment,
            "speaker_id": speaker_name(rng.randrange(speakers)),
            "reference": f"login-{number}",
            "score": original["score"] + rng.gauss(0, 6),
            "snr_db": rng.uniform(-5, 40),
            "label": label if rng.random() < LABELLED_SHARE else None,
        }

    for first in range(0, count, ATTEMPTS_A_COMMIT):
        rows = [row(number) for number in range(first, min(first + ATTEMPTS_A_COMMIT, count))]
        with deployment.transaction() as connection:
            connection.execute(insert(tables.attempts), rows)
    if not deployment.is_sqlite:
        with deployment.transaction() as connection:
            connection.exec_driver_sql("ANALYZE")  # as autovacuum would have by now
