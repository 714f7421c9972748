"""`sayso` as a process: its help and its demo."""

import json
import re

import soundfile

HEAVY = {"av", "fastapi", "httpx", "numpy", "pydantic", "rich", "sqlalchemy", "torch"}


def test_help_imports_no_heavy_library(sqlite_deployment):
    sqlite_deployment.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    result = sqlite_deployment.run("--help")
    imported = set(re.findall(r"\| +(\w+)$", result.stderr, re.MULTILINE))
    assert "typer" in imported
    assert imported.isdisjoint(HEAVY)
    for command in "enroll", "verify", "speakers", "keys", "reports", "demo":
        assert f"\n  {command} " in result.stdout


def test_the_demo_admits_only_alice_and_leaves_nothing_behind(sqlite_deployment, tmp_path):
    database = tmp_path / "real.db"
    result = sqlite_deployment.run(
        "demo", "--json", "--save", tmp_path / "sounds", database_url=f"sqlite:///{database}"
    )
    tries = {each["who"]: each for each in json.loads(result.stdout)}
    accepted = [who for who, each in tries.items() if each["decision"] == "accept"]
    assert accepted[0] == "Alice"
    assert all(who.startswith("Alice in") for who in accepted[1:])
    assert accepted[1:], "Alice is never accepted in noise"
    assert tries["A copy of Alice's first login"]["reason"] == "replay"
    assert soundfile.info(tmp_path / "sounds/alice-6-car-0db-enhanced.wav").duration > 2

    assert not database.exists()
    assert not sqlite_deployment.data_dir.exists()
    assert list(sqlite_deployment.temporary_dir.glob("sayso*")) == []
