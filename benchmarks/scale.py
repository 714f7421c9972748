"""How the service scales: with workers, with stored data, and over many requests. Linux only.

python -m benchmarks.scale [workers data memory start] [--postgres postgresql://USER@HOST/postgres]
"""

import argparse
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from app.storage import tables
from benchmarks.scaling.filling import EARLIER_LOGINS, enrol_original, fill, speaker_name
from benchmarks.scaling.load import SETTINGS, Client
from core.units import Seconds
from tests.harness import Deployment, Server, temporary_deployment

CONNECTIONS = 8
WARM_SPEAKERS = 50
LISTINGS = (
    "/speakers?limit=500",
    "/speakers?prefix=nobody",
    "/admin/attempts?limit=500",
    f"/admin/attempts?speaker_id={speaker_name(1)}",
    "/admin/attempts?label=impostor",
    "/admin/attempts?decision=inconclusive",
    "/admin/attempts?scorer=gmm_mel",
    "/admin/attempts?phrase_id=unused",
    "/admin/audit",
    "/admin/eer",
    f"/speakers/{speaker_name(1)}/export",
)

Options = argparse.Namespace


def worker_ids(server: Server) -> list[int]:
    return [line["process"] for line in server.log_lines if line["message"] == "worker ready"]


def cpu_seconds(process_ids: list[int]) -> tuple[Seconds, Seconds]:
    """Used so far by those processes, and by the whole machine."""
    fields = [Path(f"/proc/{each}/stat").read_text().split(")")[1].split() for each in process_ids]
    user, nice, system, _, _, hard, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
    tick = 1 / os.sysconf("SC_CLK_TCK")
    own = sum(int(each[11]) + int(each[12]) for each in fields)
    return own * tick, (user + nice + system + hard + soft) * tick


def throughput(deployment: Deployment, workers: int, options: Options, first_speaker: int) -> float:
    """Verifications a second, had nothing else used the cores that the workers were given."""
    server, cores = deployment.start(workers, **SETTINGS), sorted(os.sched_getaffinity(0))
    ids = worker_ids(server)
    for thread in (task for each in ids for task in Path(f"/proc/{each}/task").iterdir()):
        os.sched_setaffinity(int(thread.name), cores[:workers])

    def send(speaker: int, seconds: Seconds) -> int:
        client, deadline = Client(server), time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            client.verify(speaker_name(first_speaker + speaker), EARLIER_LOGINS + client.scored)
            client.close()  # or a worker that accepted most connections would keep them
        return client.scored

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(send, range(CONNECTIONS), [options.seconds / 10] * CONNECTIONS))
        started, before = time.perf_counter(), cpu_seconds(ids)
        speakers = range(CONNECTIONS, 2 * CONNECTIONS)
        count = sum(pool.map(send, speakers, [options.seconds] * CONNECTIONS))
    elapsed, after = time.perf_counter() - started, cpu_seconds(ids)
    server.stop()
    own, total = ((late - early) / elapsed for early, late in zip(before, after, strict=True))
    if total - own >= len(cores) / 2:
        raise SystemExit("Other work took half of the cores. Run this on an idle machine.")
    allowed = count / elapsed * workers / min(workers, len(cores) - (total - own))
    print(
        f"  {workers} workers: {count / elapsed:.1f}/s on {own:.2f} cores; the load generator and "
        f"the database took {total - own:.2f}; allowing for them, {allowed:.1f}/s"
    )
    return allowed


def workers(postgres: str | None, options: Options) -> None:
    with temporary_deployment(postgres) as deployment:
        fill(server := deployment.start(**SETTINGS), 4 * CONNECTIONS)
        server.stop()
        one, two = (throughput(deployment, n, options, (n - 1) * 2 * CONNECTIONS) for n in (1, 2))
    print(f"  two workers against one: {two / one:.2f} x")


def data(postgres: str | None, options: Options) -> None:
    with temporary_deployment(postgres) as small, temporary_deployment(postgres) as large:
        empty, full = small.start(**SETTINGS), large.start(**SETTINGS)
        fill(empty, WARM_SPEAKERS)
        fill(full, options.speakers, options.attempts)
        os.sync()
        compare_verifying(Client(empty), Client(full), options)
        for path in LISTINGS:
            replies = [full.admin.get(path).raise_for_status() for _ in range(3)]
            seconds = median(reply.elapsed.total_seconds() for reply in replies)
            print(f"  GET {path}: {1000 * seconds:.0f} ms")
        erased = full.admin.delete(f"/speakers/{speaker_name(1)}").raise_for_status()
        print(f"  DELETE /speakers/ID: {1000 * erased.elapsed.total_seconds():.0f} ms")


def compare_verifying(empty: Client, full: Client, options: Options) -> None:
    """In turns, so that a change in the machine's speed touches all three alike."""
    times: dict[str, list[Seconds]] = {"empty": [], "full": [], "full, not cached": []}
    for turn in range(min(WARM_SPEAKERS + options.samples, options.speakers - WARM_SPEAKERS)):
        regular, probe = speaker_name(turn % WARM_SPEAKERS), EARLIER_LOGINS + turn % 211
        times["empty"].append(empty.verify(regular, probe))
        times["full"].append(full.verify(regular, probe))
        times["full, not cached"].append(full.verify(speaker_name(WARM_SPEAKERS + turn), probe))
    medians = {name: median(each[WARM_SPEAKERS:]) for name, each in times.items()}
    print(f"  full: {options.speakers:,} voiceprints and {options.attempts:,} attempts")
    for name, seconds in medians.items():
        print(f"  /verify, {name}: {1000 * seconds:.2f} ms, {seconds / medians['empty']:.2f} x")
    print(f"  accepted: {full.accepted} of {full.scored}")


def memory(postgres: str | None, options: Options) -> None:
    speakers = min(300, options.requests)  # more than the cache holds
    with temporary_deployment(postgres) as deployment:
        fill(server := deployment.start(**SETTINGS), speakers)
        client, status = Client(server), Path(f"/proc/{server.process.pid}/status")
        for request in range(1, options.requests + 1):
            client.verify(speaker_name(request % speakers), EARLIER_LOGINS + request % 211)
            if request % (options.requests // 10) == 0:
                kilobytes = dict(re.findall(r"Vm(RSS|HWM):\s+(\d+)", status.read_text()))
                now, peak = (int(kilobytes[name]) * 1024 / 1e6 for name in ("RSS", "HWM"))
                print(f"  after {request:,} requests: {now:.0f} MB resident, at most {peak:.0f} MB")


def start(postgres: str | None, options: Options) -> None:
    with temporary_deployment(postgres) as deployment:
        seconds = []
        for _ in range(4):
            started = time.perf_counter()
            server = deployment.start()
            seconds.append(time.perf_counter() - started)
            server.stop()
        print(f"  start to ready: {seconds[0]:.2f} s at first, then {median(seconds[1:]):.2f} s")
        enrol_original(deployment.start())
        stored = {
            table.name: sum(len(row["sealed"]) for row in deployment.rows(table))
            for table in (tables.takes, tables.voiceprint_parts, tables.fingerprints)
        }
        print(f"  stored for three 3 s takes: {sum(stored.values()) / 1000:.0f} kB {stored}")


ROWS: dict[str, Callable[[str | None, Options], None]] = {
    row.__name__: row for row in (workers, data, memory, start)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; else all")
    parser.add_argument("--postgres", help="a server to make databases on; else SQLite")
    parser.add_argument("--seconds", type=float, default=20, help="of load, for each worker count")
    parser.add_argument("--speakers", type=int, default=10_000)
    parser.add_argument("--attempts", type=int, default=1_000_000)
    parser.add_argument("--samples", type=int, default=400, help="for each median")
    parser.add_argument("--requests", type=int, default=20_000, help="over which memory is watched")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")
    for name in options.rows or ROWS:
        print(f"{name}, on {'PostgreSQL' if options.postgres else 'SQLite'}", flush=True)
        ROWS[name](options.postgres, options)


if __name__ == "__main__":
    main()
