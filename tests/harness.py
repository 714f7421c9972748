"""Real servers on real databases, for tests and for the long checks."""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import psycopg
from sqlalchemy import Connection, RowMapping, Table, make_url, select

from app.storage.database import Database

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
PATIENCE_SECONDS = 120

Audio = str | Path | bytes  # the name of an example, a file, or its content


def audio_bytes(audio: Audio) -> bytes:
    if isinstance(audio, str):
        audio = EXAMPLES / f"{audio}.wav"
    return audio.read_bytes() if isinstance(audio, Path) else audio


def takes_of(voice: str) -> list[str]:
    return [f"{voice}-{number}" for number in (1, 2, 3)]


def outcome(response: httpx.Response) -> tuple[int | str, str | None]:
    """A verification's decision and reason, or else the status and the problem's code."""
    body = response.json() if response.content else {}
    if "decision" in body:
        return body["decision"], body["reason"]
    return response.status_code, body.get("code")


def at_once[Found](calls: Sequence[Callable[[], Found]]) -> list[Found]:
    start = threading.Barrier(len(calls))

    def run(call: Callable[[], Found]) -> Found:
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def eventually[Found](condition: Callable[[], Found | None]) -> Found:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("The condition never held.")
        time.sleep(0.05)
    return found


class Server:
    """A `sayso serve` process, in a process group of its own."""

    def __init__(
        self,
        deployment: Deployment,
        command: list[str],
        environment: dict[str, str],
        log_file: Path,
    ) -> None:
        self.deployment = deployment
        self._log_file = log_file
        self._environment = environment
        self._clients = contextlib.ExitStack()
        with log_file.open("wb") as log:
            self.process = subprocess.Popen(
                command, env=environment, stdout=log, stderr=log, start_new_session=True
            )

    def wait_until_ready(self, workers: int = 1) -> Server:
        def is_ready() -> bool:
            if self.process.poll() is not None:
                raise RuntimeError(f"The server ended:\n{self.log}")
            return self.log.count('"worker ready"') >= workers

        eventually(is_ready)
        self.url = next(line["url"] for line in self.log_lines if line["message"] == "listening")
        key_file = Path(self._environment["SAYSO_DATA_DIR"], "admin.key")
        self.admin_key = self._environment.get("SAYSO_ADMIN_KEY") or key_file.read_text().strip()
        self.admin = self.client(self.admin_key)
        self.admin.get("/health").raise_for_status()
        return self

    @property
    def log(self) -> str:
        return self._log_file.read_text()

    @property
    def log_lines(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]

    def client(self, key: str | None = None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = httpx.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False
        )
        return self._clients.enter_context(client)

    def client_with(self, *scopes: str) -> httpx.Client:
        return self.client(self.admin.post("/admin/keys", json={"scopes": scopes}).json()["key"])

    def enroll(
        self,
        speaker_id: str,
        takes: Sequence[Audio] = tuple(takes_of("alice")),
        *,
        client: httpx.Client | None = None,
        headers: dict[str, str] | None = None,
        **fields: Any,
    ) -> httpx.Response:
        files = [("files", (f"{n}.wav", audio_bytes(take))) for n, take in enumerate(takes, 1)]
        data = {"speaker_id": speaker_id, **fields}
        return (client or self.admin).post("/enroll", data=data, files=files, headers=headers)

    def verify(
        self,
        speaker_id: str,
        audio: Audio,
        *,
        route: str = "/verify",
        client: httpx.Client | None = None,
        headers: dict[str, str] | None = None,
        **fields: Any,
    ) -> httpx.Response:
        files = {"file": ("probe.wav", audio_bytes(audio))}
        data = {"speaker_id": speaker_id, **fields}
        return (client or self.admin).post(route, data=data, files=files, headers=headers)

    def stop(self) -> int:
        self.process.terminate()
        status = self.process.wait(PATIENCE_SECONDS)
        self._clients.close()
        return status

    def kill(self) -> None:
        """SIGKILL for the server and every process that it started."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def close(self) -> None:
        self.kill()
        self._clients.close()


class Deployment:
    """One data folder and database, and the servers and commands run on them."""

    def __init__(self, folder: Path, postgres_url: str | None = None) -> None:
        self.folder = folder
        self.data_dir = folder / "data"
        self.temporary_dir = folder / "tmp"
        self.temporary_dir.mkdir(parents=True)
        self.is_sqlite = postgres_url is None
        self._postgres_url = postgres_url
        self.command = [sys.executable, "-m", "app"]
        self._servers: list[Server] = []
        self._cleanup = contextlib.ExitStack()
        self.database_url = f"sqlite:///{self.data_dir / 'sayso.db'}"
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SAYSO_")} | {
            "PYTHONPATH": str(ROOT),
            "TMPDIR": str(self.temporary_dir),
            "SAYSO_DATA_DIR": str(self.data_dir),
        }
        if postgres_url:
            self.database_url = self._cleanup.enter_context(_new_database(postgres_url))
            self.environment["SAYSO_DATABASE_URL"] = self.database_url
            self.environment["SAYSO_ENCRYPTION_KEY"] = secrets.token_urlsafe(32)

    def _with(self, settings: dict[str, Any]) -> dict[str, str]:
        return self.environment | {f"SAYSO_{k.upper()}": str(v) for k, v in settings.items()}

    def launch(self, workers: int = 1, **settings: Any) -> Server:
        """Starts a server without waiting for it. `replay_check=False` sets SAYSO_REPLAY_CHECK."""
        command = [*self.command, "serve", "--port", "0", "--workers", str(workers)]
        log_file = self.folder / f"server-{len(self._servers)}.log"
        server = Server(self, command, self._with(settings), log_file)
        self._servers.append(server)
        self._cleanup.callback(server.close)
        return server

    def start(self, workers: int = 1, **settings: Any) -> Server:
        return self.launch(workers, **settings).wait_until_ready(workers)

    def run(self, *arguments: object, **settings: Any) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self._with(settings),
            capture_output=True,
            text=True,
            timeout=5 * PATIENCE_SECONDS,
        )

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Connection]:
        with contextlib.closing(Database(self.database_url)) as database, database.write() as open_:
            yield open_

    @contextlib.contextmanager
    def outage(self) -> Iterator[None]:
        """PostgreSQL drops this database's connections, and refuses new ones."""
        assert self._postgres_url
        name = make_url(self.database_url).database
        end = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        with psycopg.connect(self._postgres_url, autocommit=True) as connection:
            connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            try:
                connection.execute(end, [name])
                yield
            finally:
                connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

    def rows(self, table: Table, **values: object) -> Sequence[RowMapping]:
        with self.transaction() as connection:
            return connection.execute(select(table).filter_by(**values)).mappings().all()

    def stored_bytes(self) -> bytes:
        """Every file in the data folder."""
        return b"".join(file.read_bytes() for file in self.data_dir.rglob("*") if file.is_file())

    def close(self) -> None:
        self._cleanup.close()


@contextlib.contextmanager
def temporary_deployment(postgres_url: str | None) -> Iterator[Deployment]:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Deployment(Path(folder), postgres_url)) as deployment,
    ):
        yield deployment


@contextlib.contextmanager
def _new_database(postgres_url: str) -> Iterator[str]:
    name = f"sayso_{secrets.token_hex(6)}"

    def execute(statement: str) -> None:  # connects each time, since the server may be restarted
        with psycopg.connect(postgres_url, autocommit=True) as connection:
            connection.execute(statement)

    execute(f"CREATE DATABASE {name}")
    try:
        yield make_url(postgres_url).set(database=name).render_as_string(hide_password=False)
    finally:
        execute(f"DROP DATABASE {name} WITH (FORCE)")
