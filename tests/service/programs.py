import shutil

import pytest


def program(name):
    """A program that .ci/run installs. A test that needs it is skipped where it is missing."""
    return shutil.which(name) or pytest.skip(f"no {name} on PATH")
