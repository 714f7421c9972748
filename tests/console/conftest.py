import pytest

from tests.console.browser import CHROMIUM, Console, open_chromium


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    return tmp_path_factory.mktemp("microphone") / "sound.wav"


# Not for the session: while Playwright is open, its event loop runs in the tests' own thread.
@pytest.fixture(scope="module")
def chromium(microphone):
    if CHROMIUM is None:
        pytest.skip("no Chromium on PATH")
    with open_chromium(microphone) as browser:
        yield browser


@pytest.fixture(scope="module")
def server(sqlite_server):
    return sqlite_server


@pytest.fixture
def tab(chromium, server, microphone):
    """Not signed in."""
    tab = Console(chromium, server, microphone)
    yield tab
    tab.page.context.close()
    assert tab.faults == []


@pytest.fixture
def console(tab):
    return tab.sign_in()
