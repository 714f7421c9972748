"""`sayso worker`: takes tasks from a DBOS queue, and keeps that queue true to the evaluations.

The requests only write an evaluation's row, so that no web worker needs DBOS, and no crash can
come between recording an evaluation and queueing it. DBOS stores arguments in the clear, and gets
row ids only.
"""

import logging
import os
import signal
import threading
import time
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

from app.errors import UnavailableError
from app.logs import configure_logs
from app.runtime.background import repeating
from app.runtime.context import Context, open_existing_context
from app.settings import Settings
from app.usecases.evaluation.evaluation_tasks import MAX_STARTS, Worker, pending_work
from app.usecases.evaluation.evaluations import fail_evaluation
from core.errors import SaysoError

log = logging.getLogger(__name__)

QUEUE = "conditions"
# Not Sayso's version: DBOS resumes only its own version's tasks, and an upgrade must strand none.
WORKFLOW_VERSION = "1"
BEAT_SECONDS = 1.0
NICENESS = 5  # where they share a core, logins come first


class Jobs:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.worker = Worker(context)
        self.busy_at = time.monotonic()

        @DBOS.step(
            retries_allowed=True,
            should_retry=lambda error: isinstance(error, UnavailableError),
            max_attempts=100 * MAX_STARTS,
            backoff_rate=1,
            interval_seconds=5,
        )
        def measure(evaluation_id: str, position: int) -> None:
            about = {"evaluation_id": evaluation_id, "position": position}
            log.info("task started", extra=about)
            self.worker.run(evaluation_id, position)
            log.info("task ended", extra=about)

        @DBOS.workflow(name="evaluate_condition")
        def evaluate_condition(evaluation_id: str, position: int) -> None:
            measure(evaluation_id, position)

        self._workflow = evaluate_condition

    def launch(self) -> None:
        self.worker.beat()  # before it can hold a task, or another would take it for dead
        logging.getLogger("dbos").addHandler(logging.NullHandler())  # so DBOS adds none of its own
        DBOS(
            config={
                "name": "sayso",
                "system_database_url": self.worker.queue_url(),
                "application_version": WORKFLOW_VERSION,
                "executor_id": self.worker.id,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        DBOS.launch()
        DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=0.25)

    def keep_queue(self) -> None:
        """Queues new tasks, resumes those of silent workers, and clears away those that ended."""
        # In this order: whoever holds a listed task has by now said that it lives.
        workflows = DBOS.list_workflows(load_input=False, load_output=False)
        living = self.worker.beat()
        pending = pending_work(self._context)
        self.worker.forget_stale_audio()
        if pending:
            self.busy_at = time.monotonic()
        if self.worker.id != min(living):
            return
        wanted = {f"{id_}:{n}": (id_, n) for id_, count in pending.items() for n in range(count)}
        for workflow in workflows:
            task = wanted.pop(workflow.workflow_id, None)
            held = workflow.status == "PENDING"
            if held and workflow.executor_id in living:
                continue
            if task is None:
                DBOS.delete_workflow(workflow.workflow_id)
            elif held:
                log.warning("task of a silent worker resumed", extra={"evaluation_id": task[0]})
                DBOS.resume_workflow(workflow.workflow_id, queue_name=QUEUE)
            elif workflow.status not in ("ENQUEUED", "SUCCESS"):
                fault = SaysoError(
                    "internal_error", "Sayso failed. The worker's log has the cause."
                )
                fail_evaluation(self._context, task[0], fault)
        for workflow_id, task in wanted.items():
            with SetWorkflowID(workflow_id):
                DBOS.enqueue_workflow(QUEUE, self._workflow, *task)


def work(settings: Settings, idle_seconds: float = float("inf")) -> NoReturn:
    """Runs until SIGTERM or Ctrl-C, or until there has been nothing to do for `idle_seconds`."""
    configure_logs(settings.log_level)
    os.nice(NICENESS)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with open_existing_context(settings) as context:
        model_version = context.engines.current.model_version
        jobs = Jobs(context)
        jobs.launch()
        log.info("job worker ready", extra={"model_version": model_version})
        with repeating("queue", lambda _: jobs.keep_queue(), seconds=BEAT_SECONDS):
            while (
                not stopping.wait(BEAT_SECONDS) and time.monotonic() < jobs.busy_at + idle_seconds
            ):
                pass
        DBOS.destroy()
        jobs.worker.retire()  # so that another resumes its task at once
        os._exit(0)  # a plain exit would wait for that task, which DBOS cannot interrupt
