"""The manual's pages on the service say what the service does."""

import re

from app.settings import Settings
from tests.harness import ROOT

DEPLOYMENT = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `SAYSO_(\w+)` \| `?(.*?)`? \|", DEPLOYMENT, re.MULTILINE))
    assert set(map(str.lower, listed)) == set(Settings.model_fields)
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, int | float | str):
            assert listed[name.upper()] == str(field.default).lower()
