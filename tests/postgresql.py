"""A PostgreSQL cluster of one's own, to crash or freeze, and PgBouncer in front of a database."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from tests.harness import eventually

OWNER = "postgres" if os.geteuid() == 0 else None  # neither program runs as root


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        setup = ["-D", "data", "-U", "postgres", "--auth", "trust", "-E", "UTF8", "--no-sync"]
        if _spawn(folder, "initdb", *setup).wait():
            raise RuntimeError((folder / "log").read_text())

    def start(self) -> None:
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", str(self.folder)]
        self._process = _spawn(self.folder, "postgres", "-D", "data", *address)
        _wait_for(self._process, self.url, self.folder)

    def crash(self) -> None:
        """SIGKILL for every process at once, so that what was only in their memory is lost."""
        if self._process.returncode is None:
            _signal(self._freeze(), signal.SIGKILL)
            self._process.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """The kernel still accepts connections and acknowledges packets, as for a stalled disk."""
        pids = self._freeze()
        try:
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    def stop(self) -> None:
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def _freeze(self) -> list[int]:
        pid = self._process.pid
        _signal([pid], signal.SIGSTOP)  # first, so that it starts no more
        children = [*map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]
        _signal(children, signal.SIGSTOP)
        return [*children, pid]


@contextmanager
def own_cluster() -> Iterator[Cluster]:
    with _folder() as folder:
        cluster = Cluster(folder)
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.stop()


@contextmanager
def pooler(database_url: str, *, size: int) -> Iterator[str]:
    """Gives the URL of PgBouncer in session mode, with `size` connections to that database."""
    target, port = make_url(database_url), free_port()
    with _folder() as folder:
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\n{target.database} = host={target.host} port={target.port} "
            f"user={target.username}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
            f"unix_socket_dir =\nauth_type = any\ndefault_pool_size = {size}\n"
        )
        url = target.set(host="127.0.0.1", port=port).render_as_string()
        with _spawn(folder, "pgbouncer", "pgbouncer.ini") as process:
            try:
                _wait_for(process, url, folder)
                yield url
            finally:
                process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sayso-postgresql-") as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        yield Path(folder)


def _spawn(folder: Path, program: str, *arguments: str) -> subprocess.Popen[bytes]:
    debians = [*map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    path = os.pathsep.join([os.environ["PATH"], *debians, "/usr/sbin"])
    command = [shutil.which(program, path=path) or program, *arguments]
    with (folder / "log").open("ab") as log:
        return subprocess.Popen(command, cwd=folder, user=OWNER, stdout=log, stderr=log)


def _wait_for(process: subprocess.Popen[bytes], url: str, folder: Path) -> None:
    def answers() -> bool:
        if process.poll() is not None:
            raise RuntimeError((folder / "log").read_text())
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True
        return False

    eventually(answers)


def _signal(pids: list[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
