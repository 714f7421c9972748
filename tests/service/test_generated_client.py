"""The schema, as a client generator and its user meet it."""

import io
import subprocess
import zipfile
from importlib import import_module

import pytest

from tests.harness import audio_bytes, takes_of
from tests.service.programs import program


@pytest.fixture(scope="module")
def generated(lenient, tmp_path_factory):
    """Imports a module of the client."""
    folder = tmp_path_factory.mktemp("generated")
    (folder / "openapi.json").write_bytes(lenient.admin.get("/openapi.json").content)
    (folder / "config.json").write_text('{"post_hooks": []}')
    command = [
        *(program("openapi-python-client"), "generate", "--fail-on-warning", "--meta", "none"),
        *("--path", "openapi.json", "--config", "config.json", "--output-path", "sayso_client"),
    ]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield lambda name: import_module(f"sayso_client.{name}")


def test_a_generated_client_enrols_verifies_and_exports(generated, lenient, speaker_id):
    models = generated("models")

    def file(take):
        return generated("types").File(io.BytesIO(audio_bytes(take)))

    with generated("client").AuthenticatedClient(
        lenient.url, lenient.admin_key, httpx_args={"trust_env": False}
    ) as client:
        login = models.VerifyForm(speaker_id=speaker_id, file=file("alice-5"))
        refused = generated("api.voice.verify").sync(client=client, body=login)
        assert refused.code is models.ErrorCode.NOT_ENROLLED

        form = models.EnrolForm(speaker_id=speaker_id, files=list(map(file, takes_of("alice"))))
        enrolled = generated("api.voice.enroll").sync(client=client, body=form)
        assert [type(take) for take in enrolled.takes] == [models.Quality] * 3

        login.file = file("alice-5")
        assert generated("api.voice.verify").sync(client=client, body=login).decision == "accept"

        export = generated("api.speakers.export_speaker").sync(speaker_id, client=client)
        assert "phrase-1/take-3.flac" in zipfile.ZipFile(export.payload).namelist()


@pytest.fixture(scope="module")
def schema(lenient):
    return lenient.admin.get("/openapi.json").json()


def operations(schema):
    return [operation for path in schema["paths"].values() for operation in path.values()]


def test_no_schema_is_named_by_its_module(schema):
    assert [name for name in schema["components"]["schemas"] if "__" in name] == []


def test_nothing_that_is_sent_as_text_may_be_null(schema):
    parameters = [each.get("parameters") for each in operations(schema)]
    forms = [model for name, model in schema["components"]["schemas"].items() if "Form" in name]
    assert "consent" in str(forms)
    assert "'null'" not in str([parameters, forms])


def test_retry_after_is_declared(schema):
    replies = schema["paths"]["/verify"]["post"]["responses"]
    assert [code for code in replies if "Retry-After" in replies[code].get("headers", {})] == [
        "503",
        "429",
    ]
