import pytest

from tests.conftest import DATABASES


@pytest.fixture
def alice(server, speaker_id):
    """The id of a speaker newly enrolled on `server` with Alice's takes."""
    server.enroll(speaker_id).raise_for_status()
    return speaker_id


@pytest.fixture(scope="session")
def lenient(deploy):
    """A server without lockout or replay check, for tests of audio alone. Alice is enrolled."""
    with deploy("sqlite") as deployment:
        server = deployment.start(lockout_failures=0, replay_check=False)
        server.enroll("alice").raise_for_status()
        yield server


@pytest.fixture(scope="session", params=DATABASES)
def replicas(request, deploy):
    """Two servers, started at the same moment on an empty database."""
    with deploy(request.param) as deployment:
        launched = [deployment.launch(admin_key="the admin key of both replicas") for _ in range(2)]
        yield [server.wait_until_ready() for server in launched]
