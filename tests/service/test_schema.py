"""The migrations, and data that an earlier Sayso wrote.

first-schema.db was written by a server with the first schema: Alice enrolled from the examples, and
two attempts. Her larger voiceprint parts were left out. Never make it again: it is what users have.
"""

import shutil
from pathlib import Path

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from app.storage import tables
from tests.harness import outcome

FIRST_SCHEMA = Path(__file__).with_name("first-schema.db")
ITS_KEY = "the encryption key of the first schema"


def test_the_migrations_make_the_tables_that_the_code_describes(server):
    with server.deployment.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_data_of_the_first_schema_is_still_good(deployment):
    if deployment.is_sqlite:
        deployment.data_dir.mkdir()
        shutil.copy(FIRST_SCHEMA, deployment.data_dir / "sayso.db")
    else:
        assert deployment.run("restore", FIRST_SCHEMA, encryption_key=ITS_KEY).returncode == 0
    server = deployment.start(encryption_key=ITS_KEY)
    assert server.admin.get("/speakers/alice/phrases/default").json()["consent"] == "I agree."
    attempts = server.admin.get("/admin/attempts").json()["items"]
    assert [attempt["decision"] for attempt in attempts] == ["reject", "accept"]
    assert outcome(server.verify("alice", "alice-5")) == ("reject", "replay")
    assert outcome(server.verify("alice", "alice-6")) == ("accept", None)


def test_data_of_a_later_schema_is_left_alone(sqlite_deployment):
    with sqlite_deployment.transaction() as connection:
        connection.execute(text("CREATE TABLE alembic_version AS SELECT '9999' AS version_num"))
    started = sqlite_deployment.run("serve", "--port", 0)
    assert (started.returncode, "written by a newer Sayso" in started.stderr) == (2, True)


def test_a_database_that_cannot_be_used_stops_the_start_without_a_traceback(deployment):
    if deployment.is_sqlite:
        deployment.data_dir.mkdir()
        (deployment.data_dir / "sayso.db").write_text("no database" * 100)
    else:
        with deployment.transaction() as connection:
            connection.execute(text("CREATE TABLE speakers (of_another_program integer)"))
    started = deployment.run("serve", "--port", 0)
    assert started.returncode == 2
    assert started.stderr.startswith("Error: Cannot open the database")
