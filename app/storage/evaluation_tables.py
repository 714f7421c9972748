"""The tables of evaluations and their reports. None of them names an enrolled speaker."""

from sqlalchemy import JSON, Column, ForeignKey, Index, Integer, String, Table, Text

from app.storage.schema import Timestamp, metadata, sealed_columns

evaluations = Table(
    "evaluations",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("name", String(128), nullable=False),
    Column("source", String(16), nullable=False),
    Column("status", String(16), nullable=False),
    Column("created_at", Timestamp, nullable=False),
    Column("ended_at", Timestamp),
    Column("error", JSON(none_as_null=True)),
    Column("plan", JSON, nullable=False),
    Column("empty_report", Text, nullable=False),
    Column("conditions", Integer, nullable=False),
    Index(None, "status", "id"),
    info={"backup": False},
)

evaluation_tasks = Table(
    "evaluation_tasks",
    metadata,
    Column("evaluation_id", String(32), ForeignKey("evaluations.id"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("starts", Integer, nullable=False),
    Column("percent", Integer, nullable=False),
    Column("results", Text),
    info={"backup": False},
)

# No foreign key: the chunks are written first, each in a short transaction of its own.
corpus_chunks = Table(
    "corpus_chunks",
    metadata,
    Column("evaluation_id", String(32), primary_key=True),
    Column("position", Integer, primary_key=True),
    *sealed_columns(),
    info={"backup": False},
)

job_workers = Table(
    "job_workers",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("seen_at", Timestamp, nullable=False),
    info={"backup": False},
)

reports = Table(
    "reports",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("heading", Text, nullable=False),
    Column("report", Text, nullable=False),
)
