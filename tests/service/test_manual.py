"""The manual's pages on the service say what the service does."""

import re

from app.settings import Settings
from tests.harness import ROOT, audio_bytes

API = (ROOT / "docs/api.md").read_text(encoding="utf-8")
DEPLOYMENT = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")


def test_the_login_example_works(sqlite_server, speaker_id):
    example = {}
    exec(re.search(r"```python\n(.*?)```", API, re.DOTALL)[1], example)
    sqlite_server.enroll(speaker_id)
    client = sqlite_server.client_with("verify")
    recordings = [audio_bytes("alice-9"), audio_bytes("bob-4"), b"not audio"]
    answers = [example["voice_matches"](client, speaker_id, each) for each in recordings]
    assert answers == [True, False, False]


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `SAYSO_(\w+)` \| `?(.*?)`? \|", DEPLOYMENT, re.MULTILINE))
    assert set(map(str.lower, listed)) == set(Settings.model_fields)
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, int | float | str):
            assert listed[name.upper()] == str(field.default).lower()
