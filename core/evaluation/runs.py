"""Runs conditions to their results, in this process or in several."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ProcessPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Event

from threadpoolctl import threadpool_limits

from core.evaluation.corpora.conditions import Condition
from core.evaluation.measuring import measure
from core.evaluation.reports.report import Result
from core.evaluation.trials import Evaluator
from core.verification.methods import Method

type OpenEvaluator = Callable[[], AbstractContextManager[Evaluator]]
POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Task:
    condition: Condition
    methods: tuple[Method, ...]

    def run(self, evaluator: Evaluator, advance: Callable[[], None]) -> list[Result]:
        with threadpool_limits(1):  # the matrices are small, and other processes want the cores
            return measure(self.condition, evaluator.run(self.condition, self.methods, advance))


def run_tasks(
    open_evaluator: OpenEvaluator,
    tasks: Sequence[Task],
    *,
    processes: int,
    advance: Callable[[int], None],
) -> Iterator[tuple[Task, list[Result]]]:
    """Yields each task as it ends. `advance` is told how many more probes have been scored.

    Each process calls `open_evaluator` once, so for several it must be picklable.
    """
    if min(processes, len(tasks)) > 1:
        yield from _in_processes(open_evaluator, tasks, processes, advance)
    elif tasks:
        with open_evaluator() as evaluator:
            for task in tasks:
                yield task, task.run(evaluator, lambda: advance(1))


def end_with_parent() -> None:
    """Makes a spawned process leave Ctrl-C to its parent, and not outlive it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _in_processes(
    open_evaluator: OpenEvaluator,
    tasks: Sequence[Task],
    processes: int,
    advance: Callable[[int], None],
) -> Iterator[tuple[Task, list[Result]]]:
    spawn = multiprocessing.get_context("spawn")
    scored, stop, reported = spawn.Value("q", 0), spawn.Event(), 0
    pool = ProcessPoolExecutor(processes, spawn, _Child.start, (open_evaluator, scored, stop))
    try:
        waiting = {pool.submit(_Child.run, task): task for task in tasks}
        while waiting:
            ended = wait(waiting, POLL_SECONDS).done
            advance((count := scored.value) - reported)
            reported = count
            for future in ended:
                yield waiting.pop(future), future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


class _Child:
    """The state of one process of the pool, which keeps its voiceprints from task to task."""

    open_evaluator: OpenEvaluator
    scored: Synchronized[int]
    stop: Event
    evaluator: Evaluator | None = None
    resources = ExitStack()

    @classmethod
    def start(cls, open_evaluator: OpenEvaluator, scored: Synchronized[int], stop: Event) -> None:
        end_with_parent()
        cls.open_evaluator, cls.scored, cls.stop = open_evaluator, scored, stop

    @classmethod
    def run(cls, task: Task) -> list[Result]:
        # Opened here, since an error in `start` would reach the parent only as a broken pool.
        cls.evaluator = cls.evaluator or cls.resources.enter_context(cls.open_evaluator())
        return task.run(cls.evaluator, cls._advance)

    @classmethod
    def _advance(cls) -> None:
        if cls.stop.is_set():
            raise CancelledError
        with cls.scored.get_lock():
            cls.scored.value += 1
