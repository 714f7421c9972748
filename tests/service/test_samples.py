"""The manual's login samples, run as they are printed."""

import re
import subprocess
import time

import httpx
import pytest

from tests.harness import EXAMPLES, ROOT, audio_bytes
from tests.service.programs import program


def sample(language, name):
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    blocks = re.findall(rf"```{language}\n(.*?)```", manual, re.DOTALL)
    return next(block for block in blocks if name in block)


@pytest.fixture
def voice_matches():
    names = {}
    exec(sample("python", "def voice_matches"), names)
    return names["voice_matches"]


def test_the_python_login_answers_for_the_speaker(voice_matches, lenient):
    client = lenient.client_with("verify")
    recordings = [audio_bytes("alice-5"), audio_bytes("bob-4"), b"not audio"]
    assert [voice_matches(client, "alice", each) for each in recordings] == [True, False, False]
    assert voice_matches(client, "nobody", recordings[0]) is False


@pytest.mark.parametrize(
    ("path", "scope", "user_id", "status"),
    [("/v1", "verify", "alice", 404), ("", "metrics", "alice", 403), ("", "verify", "a/b", 422)],
)
def test_the_python_login_raises_for_its_own_mistakes(
    voice_matches, lenient, path, scope, user_id, status
):
    client = lenient.client_with(scope)
    client.base_url = lenient.url + path
    with pytest.raises(httpx.HTTPStatusError, match=str(status)):
        voice_matches(client, user_id, audio_bytes("alice-5"))


def test_the_python_login_retries_as_one_attempt(
    voice_matches, sqlite_server, speaker_id, monkeypatch
):
    sqlite_server.enroll(speaker_id).raise_for_status()
    replies, pauses = [], []

    def unreliable(request):
        """Each try reaches Sayso, where it would be a replay, but two replies are lost."""
        replies.append(sqlite_server.admin.send(request))
        if len(replies) == 1:
            raise httpx.ReadError("lost")
        return (
            httpx.Response(503, headers={"Retry-After": "7"}) if len(replies) == 2 else replies[-1]
        )

    monkeypatch.setattr(time, "sleep", pauses.append)
    with httpx.Client(
        base_url=sqlite_server.url,
        headers=sqlite_server.admin.headers,
        transport=httpx.MockTransport(unreliable),
    ) as client:
        assert voice_matches(client, speaker_id, audio_bytes("alice-5")) is True
    assert pauses == [1, 7]


def test_the_typescript_upload_works(lenient, tmp_path):
    script = tmp_path / "login.mts"
    script.write_text(f"""{sample("ts", "function verify")}
        import {{ openAsBlob }} from "node:fs";
        const [url, key] = process.argv.slice(2);
        const tries = [["alice", "alice-5"], ["alice", "bob-4"], ["nobody", "bob-4"]];
        for (const [user, take] of tries) {{
          const reply = verify(url, key, user, await openAsBlob(`${{take}}.wav`));
          console.log(await reply.then((made) => made.decision, (error) => error.cause.code));
        }}""")
    command = [program("node"), script, lenient.url, lenient.admin_key]
    run = subprocess.run(command, cwd=EXAMPLES, capture_output=True, text=True)
    assert run.stdout.split() == ["accept", "reject", "not_enrolled"], run.stderr
