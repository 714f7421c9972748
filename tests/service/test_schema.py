"""The migrations. tests/upgrade has the data that earlier releases wrote."""

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from app.storage import tables


def test_the_migrations_make_the_tables_that_the_code_describes(server):
    with server.deployment.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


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
