"""Finds the file that SAYSO_ENCODER names: on disk, in the hub's cache, or on Hugging Face."""

import re
from dataclasses import dataclass
from pathlib import Path

from core.errors import SaysoError
from core.numerics.model_files import digest

HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?<!\.onnx)(/(?P<file>.+\.onnx))?")


@dataclass(frozen=True)
class HubFile:
    repo: str
    file: str | None = None  # None for the repository's only ONNX file
    revision: str | None = None
    sha256: str | None = None


SHORT_NAMES = {
    "campplus": HubFile(
        "csukuangfj/speaker-embedding-models",
        "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
    )
}


def locate(source: str) -> Path:
    """`source` is a short name, a path, or `owner/repo[/file.onnx]`."""
    if source in SHORT_NAMES:
        return _fetched(source, SHORT_NAMES[source])
    path = Path(source).expanduser()
    if path.is_file():
        return path
    name = HUB_NAME.fullmatch(source)
    # A name that starts with a folder of ours is a mistyped path, and no reason to call the hub.
    if name is None or Path(path.parts[0]).exists():
        raise SaysoError(
            "encoder_not_found",
            f"The encoder {source!r} is not a file. Give `campplus`, the path of an ONNX file, "
            "or a Hugging Face name such as owner/repo/model.onnx.",
        )
    return _fetched(source, HubFile(name["repo"], name["file"]))


def _fetched(source: str, wanted: HubFile) -> Path:
    try:
        path = _cached(wanted) or _download(wanted)
    except SaysoError:
        raise
    except Exception as error:  # the hub's client passes on its transport's errors too
        raise SaysoError(
            "encoder_not_found",
            f"The encoder {source!r} is not a file, and Hugging Face did not supply it "
            f"({type(error).__name__}). Check the name and the network, or download the file "
            "and give its path.",
        ) from error
    if wanted.sha256 and digest(path.read_bytes()) != wanted.sha256:
        raise SaysoError(
            "bad_encoder",
            f"{path} is not the file that {source!r} names: its SHA-256 differs. "
            f"Delete {path.resolve()} to download it again.",
        )
    return path


def _cached(wanted: HubFile) -> Path | None:
    """Comes first, so that a start needs no network, and a push to the hub changes nothing."""
    import huggingface_hub  # slow to import, and seldom needed

    try:
        folder = huggingface_hub.snapshot_download(
            wanted.repo, revision=wanted.revision, local_files_only=True, allow_patterns=[]
        )
    except huggingface_hub.errors.LocalEntryNotFoundError:
        return None
    found = [
        path
        for path in Path(folder).rglob("*.onnx")
        if wanted.file is None or path.relative_to(folder).as_posix() == wanted.file
    ]
    return found[0] if len(found) == 1 else None


def _download(wanted: HubFile) -> Path:
    import huggingface_hub

    file = wanted.file
    if file is None:
        files = [
            each for each in huggingface_hub.list_repo_files(wanted.repo) if each.endswith(".onnx")
        ]
        if len(files) != 1:
            raise SaysoError(
                "encoder_not_found",
                f"{wanted.repo} holds {len(files)} ONNX files. "
                f"Name one, as {wanted.repo}/FILE.onnx.",
            )
        (file,) = files
    return Path(huggingface_hub.hf_hub_download(wanted.repo, file, revision=wanted.revision))
