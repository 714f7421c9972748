import subprocess
import sys
import zipfile

from tests.harness import ROOT, outcome


def test_the_wheel_alone_serves_with_its_models_migrations_and_console(sqlite_deployment, tmp_path):
    # By way of the source archive, so that it is tested too.
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(site)
    is_from_wheel = (
        f"assert all(p.__file__.startswith({str(site)!r}) for p in (app, core, migrations))"
    )
    run = f"import app.cli.main, core, migrations; {is_from_wheel}; app.cli.main.main()"
    sqlite_deployment.command = [sys.executable, "-P", "-c", run]
    sqlite_deployment.environment["PYTHONPATH"] = str(site)

    server = sqlite_deployment.start()
    assert server.enroll("alice").status_code == 201
    assert outcome(server.verify("alice", "alice-9")) == ("accept", None)
    assert [server.client().get(path).status_code for path in ("/", "/docs")] == [200, 200]
