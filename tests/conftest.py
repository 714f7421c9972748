"""Fixtures for all tests. Those that need more than the checkout skip where it is not set."""

import os
import secrets
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import Deployment

DATABASES = ["sqlite", "postgresql"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def setting(name, what):
    return os.environ.get(name) or pytest.skip(f"{name} does not name {what}")


@pytest.fixture(scope="session")
def corpus():
    return Path(setting("SAYSO_TEST_CORPUS", "the speech corpus"))


@pytest.fixture(scope="session")
def uploads():
    return Path(setting("SAYSO_TEST_UPLOADS", "the folder of sample uploads"))


@pytest.fixture(scope="session")
def postgres_url():
    return setting("SAYSO_TEST_POSTGRES", "a PostgreSQL server")


@pytest.fixture(scope="session")
def deploy(request, tmp_path_factory):
    """Makes an empty deployment on "sqlite" or "postgresql", to be used in a `with` block."""

    def make(database):
        url = request.getfixturevalue("postgres_url") if database == "postgresql" else None
        return closing(Deployment(tmp_path_factory.mktemp(database), url))

    return make


@pytest.fixture(params=DATABASES)
def deployment(request, deploy):
    with deploy(request.param) as deployment:
        yield deployment


@pytest.fixture
def sqlite_deployment(deploy):
    with deploy("sqlite") as deployment:
        yield deployment


def shared_server(deploy, database):
    with deploy(database) as deployment:
        yield deployment.start()


@pytest.fixture(scope="session")
def sqlite_server(deploy):
    yield from shared_server(deploy, "sqlite")


@pytest.fixture(scope="session")
def postgresql_server(deploy):
    yield from shared_server(deploy, "postgresql")


@pytest.fixture
def speaker_id():
    return f"speaker-{secrets.token_hex(8)}"


@pytest.fixture(params=DATABASES)
def server(request):
    """A server with default settings that many tests share, so each needs its own speaker ids."""
    return request.getfixturevalue(f"{request.param}_server")
