"""The client commands against a real server; in this process, which saves a start for each."""

import json
import socket
import stat
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import soundfile
from typer.testing import CliRunner

from app.cli import client
from app.cli.main import sayso as commands
from tests.harness import EXAMPLES, eventually, takes_of

ALICE = [EXAMPLES / f"{take}.wav" for take in takes_of("alice")]


@pytest.fixture(scope="module")
def server(sqlite_server):
    return sqlite_server


@pytest.fixture
def sayso(server):
    """With no key given, so that each command must find the one in the data folder."""

    def run(*arguments, piped=None, **settings):
        environment = {
            "SAYSO_URL": server.url,
            "SAYSO_DATA_DIR": str(server.deployment.data_dir),
            "SAYSO_KEY": None,
            "SAYSO_ADMIN_KEY": None,
        } | {f"SAYSO_{name.upper()}": value for name, value in settings.items()}
        words = [*map(str, arguments)]
        return CliRunner().invoke(commands, words, piped, env=environment, catch_exceptions=False)

    return run


def test_audio_with_no_header_is_described_by_options(sayso, speaker_id, tmp_path):
    takes = [tmp_path / name for name in [*takes_of("alice"), "alice-5"]]
    for take in takes:
        take.write_bytes(soundfile.read(EXAMPLES / f"{take.name}.wav", dtype="int16")[0].tobytes())
    options = "--encoding", "s16le", "--sample-rate", 16_000
    assert sayso("enroll", speaker_id, *takes[:3], *options).exit_code == 0
    assert sayso("verify", speaker_id, takes[3]).exit_code == 2
    assert sayso("verify", speaker_id, takes[3], *options).exit_code == 0


def test_the_exit_code_tells_the_decision(sayso, speaker_id):
    def verify(name, *options):
        return sayso("verify", speaker_id, EXAMPLES / f"{name}.wav", *options)

    assert verify("alice-5").exit_code == 2
    assert sayso("enroll", speaker_id, *ALICE).stdout.count("s of speech") == 3
    accepted = verify("alice-5")
    assert (accepted.exit_code, accepted.stdout.split()[0]) == (0, "accept")
    assert verify("alice-5").stdout.startswith("reject: replay")
    for _ in range(4):
        rejected = verify("bob-1", "--json", "--scorer", "gmm")
        assert (rejected.exit_code, json.loads(rejected.stdout)["scorer"]) == (1, "gmm")
    locked = verify("alice-6", "--json")
    assert (locked.exit_code, json.loads(locked.stdout)["code"]) == (4, "locked_out")
    assert json.loads(locked.stdout)["retry_after"] > 0
    assert "locked" in sayso("speakers", "--prefix", speaker_id).stdout
    assert sayso("speakers", "unlock", speaker_id).exit_code == 0
    assert "open, 0 failed" in sayso("speakers", "show", speaker_id).stdout


def test_silence_is_inconclusive(sayso, server, speaker_id, tmp_path):
    server.enroll(speaker_id).raise_for_status()
    soundfile.write(tmp_path / "silence.wav", [0.0] * 32_000, 16_000)
    result = sayso("verify", speaker_id, tmp_path / "silence.wav")
    assert result.exit_code == 3
    assert result.stdout.startswith("inconclusive: too_little_speech")


def test_a_piped_login_is_found_labelled_and_counted(sayso, server, speaker_id):
    server.enroll(speaker_id).raise_for_status()
    piped = (EXAMPLES / "alice-9.wav").read_bytes()
    made = sayso("verify", speaker_id, "-", "--reference", "call [7]", "--json", piped=piped)
    assert made.exit_code == 0
    attempt_id, theirs = json.loads(made.stdout)["attempt_id"], ("--speaker", speaker_id)
    assert attempt_id in sayso("attempts", *theirs, "--label", "unlabelled").stdout
    assert sayso("label", attempt_id, "genuine").exit_code == 0
    assert sayso("attempts", *theirs, "--label", "unlabelled").stdout == "No such attempts.\n"
    shown = sayso("attempts", "show", attempt_id).stdout
    assert all(fact in shown for fact in ("accept", "call [7]", "first admin", "genuine"))
    assert sayso("counts", *theirs).stdout.split()[-3:] == ["accept", "1", "100.0%"]
    assert sayso("label", attempt_id, "none").exit_code == 0
    assert json.loads(sayso("attempts", *theirs, "--json").stdout)[0]["label"] is None


def test_takes_are_checked_added_and_dropped(sayso, speaker_id):
    assert "Nothing was stored" in sayso("enroll", speaker_id, ALICE[0], "--dry-run").stdout
    assert sayso("enroll", speaker_id, *ALICE).exit_code == 0
    assert sayso("speakers", "add-take", speaker_id, EXAMPLES / "alice-5.wav").exit_code == 0
    options = ("--learn", "--false-accept-rate", 0.0005)
    assert "Kept as" in sayso("verify", speaker_id, EXAMPLES / "alice-9.wav", *options).stdout
    assert "2 added" in sayso("speakers", "show", speaker_id).stdout
    sayso("speakers", "drop-takes", speaker_id)
    assert "0 added" in sayso("speakers", "show", speaker_id).stdout


def test_the_eer_is_printed_as_a_table_and_as_csv(sayso, server, speaker_id):
    server.enroll(speaker_id, phrase_id=speaker_id).raise_for_status()
    for take, rate in ("bob-4", 0.001), ("bob-5", 0.0005):
        made = server.verify(speaker_id, take, phrase_id=speaker_id, false_accept_rate=rate)
        sayso("label", made.json()["attempt_id"], "impostor")
    table = sayso("eer", "--phrase", speaker_id).stdout
    assert table.splitlines()[1].split() == ["all", "0", "2", "-", "0.00%", "-"]
    assert "rate 0.0005" in table
    assert sayso("eer", "--phrase", speaker_id, "--csv").stdout.startswith("by,period,")


def test_the_help_desk_suspends_unlocks_and_proves_an_erasure(sayso, server, speaker_id):
    server.enroll(speaker_id).raise_for_status()
    locked = ("speakers", "--locked", "--prefix", speaker_id)
    sayso("speakers", "suspend", speaker_id, "--reason", "Lost telephone.")
    assert "suspended: Lost telephone." in sayso(*locked).stdout
    assert sayso("verify", speaker_id, EXAMPLES / "alice-9.wav").exit_code == 4
    assert "suspended" in sayso("refusals", "--speaker", speaker_id).stdout
    sayso("speakers", "unlock", speaker_id, "--reason", "Found it.")
    assert sayso(*locked).stdout == "No speakers.\n"
    _, newest = sayso("audit", "--speaker", speaker_id, "--limit", 1).stdout.splitlines()
    assert "Found it." in newest
    sayso("speakers", "consent", speaker_id, "Yes, again.")
    assert "with consent" in sayso("speakers", "show", speaker_id).stdout

    receipt = sayso("speakers", "delete", speaker_id, "--yes").stdout.split()[-1]
    assert sayso("speakers", "erasure", receipt).stdout.startswith("Erased on")
    assert "erase" in sayso("audit", "--subject", receipt).stdout


def test_an_odd_id_stays_text_and_erasure_must_be_meant(sayso, speaker_id, tmp_path):
    name = f"{speaker_id} [bold]:smile: é?#%41"

    def phrases():
        listed = json.loads(sayso("speakers", "--json", "--prefix", speaker_id).stdout)
        return [phrase["phrase_id"] for speaker in listed for phrase in speaker["phrases"]]

    sayso("enroll", name, *ALICE, "--phrase", "door", "--consent", "Yes.")
    assert sayso("enroll", name, *ALICE, "--phrase", "door").exit_code == 2
    sayso("enroll", name, *ALICE)
    assert name in sayso("speakers", "list").stdout
    assert "with consent" in sayso("speakers", "show", name).stdout

    file = tmp_path / "export.zip"
    assert [sayso("speakers", "export", name, file).exit_code for _ in range(2)] == [0, 2]
    assert "record.json" in zipfile.ZipFile(file).namelist()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    assert "--yes" in sayso("speakers", "delete", name).stderr
    for phrase in "..", ".", "", "../..":
        assert sayso("speakers", "delete", name, "--yes", "--phrase", phrase).exit_code == 2
    assert sorted(phrases()) == ["default", "door"]
    sayso("speakers", "delete", name, "--yes", "--phrase", "door")
    assert phrases() == ["default"]
    sayso("speakers", "delete", name, "--yes")
    assert phrases() == []


def test_a_key_works_from_creation_to_revocation_and_every_page_is_listed(
    sayso, speaker_id, monkeypatch
):
    key = sayso("keys", "create", speaker_id, "--scope", "verify,manage").stdout
    assert sayso("speakers", key=key).exit_code == 0
    assert "`admin`" in sayso("keys", key=key).stderr
    listed = json.loads(sayso("keys", "--json").stdout)
    monkeypatch.setattr(client, "PAGE_SIZE", 1)
    assert json.loads(sayso("keys", "--json").stdout) == listed

    (made,) = (each for each in listed if each["name"] == speaker_id)
    sayso("keys", "revoke", made["id"])
    assert sayso("speakers", key=key).exit_code == 2
    (line,) = (line for line in sayso("keys").stdout.splitlines() if made["id"] in line)
    assert line.split()[-1] == "revoked"


def test_a_report_is_listed_printed_saved_and_deleted(sayso, server, speaker_id, tmp_path):
    with zipfile.ZipFile(tmp_path / "corpus.zip", "w") as corpus:
        for voice in "alice", "bob":
            for take in [*takes_of(voice), f"{voice}-4"]:
                corpus.write(EXAMPLES / f"{take}.wav", f"{voice}/gate/{take}.wav")
    started = server.admin.post(
        "/admin/evaluations",
        data={"name": speaker_id, "grid": "clean"},
        files={"corpus": ("corpus.zip", (tmp_path / "corpus.zip").read_bytes())},
    ).json()
    report = eventually(
        lambda: server.admin.get(f"/admin/evaluations/{started['id']}").json()["report_id"]
    )

    assert speaker_id in sayso("reports").stdout
    assert "EER" in sayso("reports", "show", report).stdout
    narrowed = json.loads(sayso("reports", "show", report, "--json", "--enhancer", "none").stdout)
    assert {result["enhancer"] for result in narrowed["results"]} == {"none"}
    sayso("reports", "show", report, "--output", tmp_path / "report.HTML")
    assert "<svg" in (tmp_path / "report.HTML").read_text()
    assert ".csv" in sayso("reports", "show", report, "--output", tmp_path / "report.pdf").stderr
    sayso("reports", "delete", report)
    assert sayso("reports", "show", report).exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["verify", "ann", "no-such.wav"], "unreadable_file"),
        (["verify", "ann", EXAMPLES], "unreadable_file"),
        (["enroll", "ann", ALICE[0]], "invalid_request"),
        (["enroll", "ann", *[EXAMPLES / "README.md"] * 3], "unreadable_audio"),
        (["enroll", "a\udcffn", *ALICE], "invalid_request"),
        (["speakers", "show", "a\udcffn"], "invalid_request"),
        (["keys", "create", "x", "--scope", "root"], "invalid_request"),
        (["keys", "--key", "wrong"], "invalid_key"),
        (["keys", "--key", "ключ"], "missing_key"),
        (["keys", "--url", "no address"], "bad_url"),
        (["keys", "--url", "http://:port"], "bad_url"),
    ],
)
def test_a_mistake_gets_a_message_or_json_and_exit_code_2(sayso, arguments, code):
    plain, as_json = sayso(*arguments), sayso(*arguments, "--json")
    assert (plain.exit_code, as_json.exit_code, plain.stdout) == (2, 2, "")
    problem = json.loads(as_json.stdout)
    assert (problem["code"], f"Error: {problem['detail']}\n") == (code, plain.stderr)


def test_the_local_admin_key_is_for_this_machine_only(server, monkeypatch):
    monkeypatch.delenv("SAYSO_ADMIN_KEY", raising=False)
    monkeypatch.setenv("SAYSO_DATA_DIR", str(server.deployment.data_dir))
    assert client.default_key("localhost").strip() == server.admin_key
    assert client.default_key("localhost.invalid") is None


def test_an_absent_service_gives_exit_code_5(sayso):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = sayso("speakers", url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert result.exit_code == 5
    assert "sayso serve" in result.stderr


@pytest.mark.parametrize(("status", "body"), [(200, b"<html>"), (200, b"{}"), (502, b"Gateway")])
def test_another_program_at_the_address_is_never_an_accept(sayso, status, body):
    class Stranger(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Stranger) as stranger:
        threading.Thread(target=stranger.handle_request, daemon=True).start()
        result = sayso("verify", "ann", ALICE[0], url=f"http://127.0.0.1:{stranger.server_port}")
    assert result.exit_code == 5
    assert "Check that Sayso runs" in result.stderr
