"""Runs the samples of docs/walkthroughs.md, each with no more than the scopes that it names."""

import re
import shlex

import pytest
from scipy.signal import resample_poly
from typer.testing import CliRunner

from app.cli.main import sayso as commands
from tests.harness import ROOT, audio_bytes
from tests.service.sounds import SILENCE, samples_of, saved

PAGE = (ROOT / "docs/walkthroughs.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def server(sqlite_server):
    return sqlite_server


def sample(function):
    names = {}
    blocks = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(next(block for block in blocks if f"def {function}(" in block), names)
    return names[function]


class Person:
    """Answers each prompt with their next recording."""

    def __init__(self, *recordings):
        self._recordings, self.prompts = iter(recordings), []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return audio_bytes(next(self._recordings))


def test_enrolment_asks_again_for_a_faulty_take(server, speaker_id):
    person = Person("alice-1", SILENCE, "alice-2", "alice-3")
    assert sample("enrol")(server.client_with("enroll"), speaker_id, person, "I agree.")
    assert "Check the microphone" in person.prompts[2]
    phrase = server.admin.get(f"/speakers/{speaker_id}/phrases/default").json()
    assert (len(phrase["takes"]), phrase["consent"]) == (3, "I agree.")


def test_a_login_learns_from_the_owner_alone(server, alice):
    log_in, client = sample("log_in"), server.client_with("verify", "learn")
    assert log_in(client, alice, audio_bytes("alice-9"), lambda: False)
    assert not log_in(client, alice, audio_bytes("bob-4"), lambda: False)
    assert log_in(client, alice, audio_bytes("bob-4"), lambda: True)
    assert len(server.admin.get(f"/speakers/{alice}/phrases/default").json()["added_takes"]) == 1


def test_a_large_payment_gets_the_stricter_rate(server, speaker_id):
    server.enroll(speaker_id, phrase_id="pay").raise_for_status()
    approves, client = sample("approves"), server.client_with("verify")
    assert not approves(client, speaker_id, audio_bytes("bob-4"), "small", 20)
    assert approves(client, speaker_id, audio_bytes("alice-9"), "large", 5000)
    listed = server.admin.get("/admin/attempts", params={"speaker_id": speaker_id}).json()["items"]
    rates = {attempt["reference"]: attempt["false_accept_rate"] for attempt in listed}
    assert rates == {"small": 0.001, "large": 0.0002}


def test_a_caller_is_advised_and_then_identified(server, alice):
    def on_the_line(audio):
        return saved(resample_poly(samples_of(audio), 1, 2), 8000, "RAW", "ULAW")

    identify, client = sample("identify_caller"), server.client_with("verify")
    caller = Person(on_the_line(SILENCE), on_the_line("alice-9"))
    assert identify(client, alice, "call 1", caller)
    assert caller.prompts[1] == "I did not hear you."
    server.admin.put(f"/speakers/{alice}/lock", json={"reason": "Fraud."})
    for unprompted in (alice, "nobody"):
        assert not identify(client, unprompted, "call 2", Person())


def test_the_help_desks_commands_need_only_the_scope_support(server, alice):
    key = server.admin.post("/admin/keys", json={"scopes": ["support"]}).json()["key"]
    environment = {"SAYSO_URL": server.url, "SAYSO_KEY": key}
    lines = re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].replace("alice", alice).splitlines()
    words = [shlex.split(line, comments=True)[1:] for line in lines]
    results = [CliRunner().invoke(commands, each, env=environment) for each in words]
    assert [result.exit_code for result in results] == [0] * 5
    assert alice in results[3].stdout
