"""The migrations. tests/upgrade has the data that earlier releases wrote."""

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select, text

from app.storage import evaluation_tables, tables
from app.storage.migrate import migrate
from app.storage.schema import now


def test_the_migrations_make_the_tables_that_the_code_describes(server):
    with server.deployment.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_an_old_evaluations_error_loses_the_names_of_its_files(deployment):
    deployment.data_dir.mkdir()
    evaluations = evaluation_tables.evaluations
    row = {"name": "", "source": "upload", "status": "failed", "created_at": now(), "plan": {}}
    error = {"code": "unreadable_audio", "detail": "alice/door/4.wav: It is empty."}
    with deployment.transaction() as connection:
        migrate(connection, "0001")
        failed = row | {"id": "1", "error": error, "empty_report": "", "conditions": 1}
        connection.execute(evaluations.insert(), failed)
        migrate(connection)
        kept = connection.scalar(select(evaluations.c.error))
    assert (kept["code"], "alice" in kept["detail"]) == ("unreadable_audio", False)


def test_data_of_a_later_schema_is_left_alone(sqlite_deployment):
    sqlite_deployment.data_dir.mkdir()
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
