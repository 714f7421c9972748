"""The README's curl and client commands, run in order against a new server."""

import re
import shlex
import shutil
import subprocess

import pytest

from tests.harness import PATIENCE_SECONDS, ROOT

README = ROOT / "README.md"
ADDRESS = re.compile(r"(http://)?(localhost|127\.0\.0\.1):8000")
CLIENT = re.compile(r"(\S*/)?sayso (?=(enroll|verify|speakers|keys|reports)\b)")
PROMISE = re.compile(r"# *(accept|reject|inconclusive)(?:: (\w+_\w+|replay))?")


def examples():
    blocks = re.findall(r"```(?:sh|bash)\n(.*?)```", README.read_text("utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("curl ") or CLIENT.match(line)]


@pytest.mark.skipif(not shutil.which("curl"), reason="no curl on PATH")
def test_the_examples_give_what_their_comments_promise(sqlite_deployment):
    server = sqlite_deployment.start()
    settings = {"SAYSO_KEY": server.admin_key, "SAYSO_URL": server.url}
    decisions = []
    for example in examples():
        if example.startswith("curl "):
            assert ADDRESS.search(example), example
            command = ADDRESS.sub(server.url, example)
            command = command.replace("curl ", "curl --fail-with-body --noproxy '*' ", 1)
        else:
            command = CLIENT.sub(shlex.join(sqlite_deployment.command) + " ", example, count=1)
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=ROOT,
            env=sqlite_deployment.environment | settings,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        said = f"{example}\n{result.stdout}{result.stderr}"
        if promise := PROMISE.search(example):
            assert all(word in result.stdout for word in promise.groups() if word), said
        else:
            assert result.returncode == 0, said
        decisions += re.findall(r"\b(accept|reject)\b", result.stdout)
    assert "accept" in decisions
