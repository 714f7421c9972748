import subprocess
import sys

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(deployment):
    # A key from the settings, since the run revokes whatever keys it can list.
    server = deployment.start(admin_key="the key of the generated requests", run_jobs=False)
    server.enroll("alice").raise_for_status()
    server.verify("alice", "alice-9").raise_for_status()
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {server.admin_key}"),
        *("--checks", f"{CHECKS},response_schema_conformance"),
        *("--phases", "examples,fuzzing", "--max-examples", "15", "--seed", "1"),
        *("--generation-database", "none", "--request-timeout", "60", "--no-color"),
    ]
    run = subprocess.run(command, cwd=deployment.folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert len([line for line in server.log_lines if line["message"] == "request"]) > 200
