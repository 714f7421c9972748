from functools import cache
from pathlib import Path

import pytest

from core.audio.decoding import read_audio
from core.verification.engine import Engine

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def engine():
    return Engine()


@pytest.fixture(scope="session")
def example():
    return cache(lambda name: read_audio(EXAMPLES / f"{name}.wav"))


@pytest.fixture(scope="session")
def takes(engine, example):
    return [engine.analyse(example(f"alice-{number}")) for number in (1, 2, 3)]


@pytest.fixture(scope="session")
def alice(engine, takes):
    return engine.voiceprint(lambda: takes)
