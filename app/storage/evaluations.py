"""Evaluations, their tasks' progress and results, and the workers that run them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, delete, func, insert, select, update

from app.storage.database import upsert
from app.storage.enrolments import Enrolment
from app.storage.evaluation_tables import evaluation_tasks as tasks
from app.storage.evaluation_tables import evaluations, job_workers, reports
from app.storage.paging import fetch_page
from app.storage.schema import now
from app.storage.tables import audit_events, enrolments

IS_OPEN = evaluations.c.status.in_(("queued", "running"))

_OWN_TASKS = tasks.c.evaluation_id == evaluations.c.id
_WITH_PROGRESS = select(
    evaluations,
    select(func.sum(tasks.c.percent)).where(_OWN_TASKS).scalar_subquery().label("percents"),
    select(func.count(tasks.c.results))
    .where(_OWN_TASKS)
    .scalar_subquery()
    .label("conditions_done"),
    select(reports.c.id)
    .where(reports.c.id == evaluations.c.id)
    .scalar_subquery()
    .label("report_id"),
)


def add(connection: Connection, row: Mapping[str, Any]) -> None:
    connection.execute(insert(evaluations), row)
    fresh = {"evaluation_id": row["id"], "starts": 0, "percent": 0}
    connection.execute(insert(tasks), [{**fresh, "position": n} for n in range(row["conditions"])])


def find(connection: Connection, evaluation_id: str) -> RowMapping | None:
    query = _WITH_PROGRESS.where(evaluations.c.id == evaluation_id)
    return connection.execute(query).mappings().first()


def page(
    connection: Connection, status: str | None, limit: int, cursor: str | None
) -> tuple[Sequence[RowMapping], str | None]:
    query = _WITH_PROGRESS.where(evaluations.c.status == status) if status else _WITH_PROGRESS
    return fetch_page(connection, query, evaluations.c.id, limit=limit, cursor=cursor)


def open_ones(connection: Connection) -> dict[str, int]:
    """How many tasks each evaluation has that has not ended, oldest first."""
    query = select(evaluations.c.id, evaluations.c.conditions).where(IS_OPEN)
    return {row.id: row.conditions for row in connection.execute(query.order_by(evaluations.c.id))}


def set_status(connection: Connection, evaluation_id: str, status: str, **values: Any) -> bool:
    """False if the evaluation has ended, which is final."""
    change = update(evaluations).where(evaluations.c.id == evaluation_id, IS_OPEN)
    return connection.execute(change.values(status=status, **values)).rowcount > 0


def start_task(connection: Connection, evaluation_id: str, position: int) -> RowMapping:
    change = update(tasks).filter_by(evaluation_id=evaluation_id, position=position)
    counted = change.values(starts=tasks.c.starts + 1).returning(tasks)
    return connection.execute(counted).mappings().one()


def advance_task(
    connection: Connection,
    evaluation_id: str,
    position: int,
    percent: int,
    results: str | None = None,
) -> None:
    """A task that has its results stays as it is, should a second worker run it too."""
    change = update(tasks).filter_by(evaluation_id=evaluation_id, position=position, results=None)
    connection.execute(change.values(percent=percent, results=results))


def results(connection: Connection, evaluation_id: str) -> list[str]:
    query = select(tasks.c.results).filter_by(evaluation_id=evaluation_id)
    return list(connection.scalars(query.order_by(tasks.c.position)))


def drop_results(connection: Connection, evaluation_id: str) -> None:
    """Empties them, and leaves the count of finished tasks as it was."""
    finished = update(tasks).filter_by(evaluation_id=evaluation_id)
    connection.execute(finished.where(tasks.c.results.is_not(None)).values(results=""))


def enrolments_before(connection: Connection, before_id: str, limit: int) -> dict[Enrolment, int]:
    """The newest of them, each with its number of takes."""
    older = select(enrolments).where(enrolments.c.id < before_id)
    rows = connection.execute(older.order_by(enrolments.c.id.desc()).limit(limit))
    return {Enrolment(row.id, row.speaker_id, row.phrase_id): len(row.takes) for row in rows}


def enrolment_lost_since(connection: Connection, evaluation_id: str) -> bool:
    """Whether a speaker older than the evaluation has lost one since. Ids sort by their time."""
    losses = select(audit_events.c.id).where(
        audit_events.c.id > evaluation_id,
        audit_events.c.subject < evaluation_id,
        audit_events.c.action.in_(("erase", "delete_phrase", "replace")),
    )
    return connection.scalar(losses.limit(1)) is not None


def queue_url(connection: Connection) -> str:
    """Where the job queue lives: on SQLite in a file of its own, so that no login waits for it."""
    url = connection.engine.url
    if connection.dialect.name == "sqlite":
        url = url.set(database=f"{url.database}-jobs")
    elif not url.database:  # libpq has a default, which the queue would not look for
        url = url.set(database=connection.scalar(select(func.current_database())))
    return url.render_as_string(hide_password=False)


def beat(connection: Connection, worker_id: str, silent_since: datetime) -> set[str]:
    """Says that a worker lives, and gives all who have said so lately."""
    seen = {"seen_at": now()}
    statement = upsert(connection, job_workers).values(id=worker_id, **seen)
    connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=seen))
    connection.execute(delete(job_workers).where(job_workers.c.seen_at < silent_since))
    return set(connection.scalars(select(job_workers.c.id)))


def retire(connection: Connection, worker_id: str) -> None:
    connection.execute(delete(job_workers).where(job_workers.c.id == worker_id))
