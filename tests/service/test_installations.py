"""Only `serve` and a restore make an installation, so a wrong setting cannot pass for one."""

import pytest
from sqlalchemy import inspect

from app.runtime.context import open_context
from app.settings import Settings
from core.errors import SaysoError

COMMANDS = ["backup", "rotate-key", "compact", "create-key", "sign-in-link", "worker"]


def test_no_other_command_makes_one(deployment):
    file = deployment.folder / "backup.db"
    for command in COMMANDS if deployment.is_sqlite else COMMANDS[:2]:
        refused = deployment.run(command, *([file] if command == "backup" else []))
        assert (refused.returncode, "There is no Sayso data in" in refused.stderr) == (2, True)
    assert not file.exists()
    assert not deployment.data_dir.exists()
    if not deployment.is_sqlite:
        with deployment.transaction() as connection:
            assert inspect(connection).get_table_names() == []


def test_a_server_that_has_lost_its_url_does_not_start_empty(postgresql_server):
    refused = postgresql_server.deployment.run("serve", "--port", 0, database_url="")
    assert (refused.returncode, "sayso.db is missing or empty" in refused.stderr) == (2, True)
    assert not (postgresql_server.deployment.data_dir / "sayso.db").exists()


@pytest.mark.parametrize("lose", [lambda file: file.unlink(), lambda file: file.write_bytes(b"")])
def test_a_lost_sqlite_file_is_not_made_anew(tmp_path, lose):
    settings = Settings(data_dir=tmp_path)
    with open_context(settings):
        pass
    lose(settings.database_file)
    with pytest.raises(SaysoError, match="is missing or empty"), open_context(settings):
        pass
