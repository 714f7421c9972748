import os

import pytest

from app.settings import load_settings
from core.errors import SaysoError


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SAYSO_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("SAYSO_ALLOWED_METHOD", "did you mean SAYSO_ALLOWED_METHODS?"),
        ("SAYSO_DB_URL", "did you mean SAYSO_DATABASE_URL?"),
        ("sayso_encription_key", "did you mean SAYSO_ENCRYPTION_KEY?"),
        ("SAYSO_PORT", "use `sayso serve --port`"),
        ("SAYSO_ZZZ", "unset it, or see the list in docs/deployment.md"),
    ],
)
def test_a_misspelt_setting_is_refused_without_its_value(monkeypatch, name, remedy):
    monkeypatch.setenv(name, "hunter2")
    with pytest.raises(SaysoError) as refusal:
        load_settings()
    assert refusal.value.detail == f"{name} is not a setting: {remedy}"


def test_the_variables_of_kubernetes_and_of_the_client_commands_pass(monkeypatch):
    for service in ("SAYSO", "SAYSO_DATABASE"):
        for name in ("SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP", "PORT_80_TCP_ADDR"):
            monkeypatch.setenv(f"{service}_{name}", "1")
        for name in ("PORT", "PORT_80_TCP"):
            monkeypatch.setenv(f"{service}_{name}", "tcp://127.0.0.1:80")
    for name in ("SAYSO_URL", "SAYSO_KEY", "SAYSO_FLUSH_ATTEMPTS", "sayso_threads"):
        monkeypatch.setenv(name, "1")
    assert load_settings().threads == 1
