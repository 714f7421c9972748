"""Small corpora made of the example voices."""

import io
import zipfile

from tests.harness import audio_bytes, eventually, takes_of

PROBES = {"alice": "alice-9", "bob": "bob-4"}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return data.getvalue()


def written(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def spoken_corpus():
    """Folders speaker/phrase/*: two speakers, each with three takes to enrol and one probe."""
    return {
        f"{voice}/door/{number}.wav": audio_bytes(take)
        for voice, probe in PROBES.items()
        for number, take in enumerate([*takes_of(voice), probe], 1)
    }


def ask(server, files=None, **fields):
    upload = {"corpus": ("corpus.zip", zipped(files, zipfile.ZIP_STORED))} if files else None
    return server.admin.post("/admin/evaluations", data=fields, files=upload)


def wait_for(server, evaluation, condition=lambda state: state["ended_at"]):
    def reached():
        state = server.admin.get(f"/admin/evaluations/{evaluation['id']}").json()
        return state if condition(state) or state["ended_at"] else None

    return eventually(reached)
