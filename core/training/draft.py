"""A set of models in the making, beside the folder that it will replace whole."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import JsonValue

from core.errors import SaysoError
from core.numerics.model_files import MANIFEST, Entry, Manifest, digest

_MODEL_SUFFIXES = {".onnx", ".npz", ".json"}


class Draft:
    def __init__(self, output: Path) -> None:
        """Resumes an earlier draft, or starts from the files that `output` has."""
        self._output = output = output.resolve()
        if others := [each.name for each in output.glob("*") if each.suffix not in _MODEL_SUFFIXES]:
            raise SaysoError(
                "invalid_request",
                f"{output} holds {others[0]}, but training replaces the folder. Name another.",
            )
        self.root = output.with_name(f"{output.name}.draft")
        self.folder = self.root / "models"
        if not self.folder.exists() and (output / MANIFEST).exists():
            shutil.copytree(output, self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / MANIFEST
        self._manifest = (
            Manifest.model_validate_json(path.read_bytes()) if path.exists() else Manifest()
        )

    def has(self, name: str) -> bool:
        """Whether the file is there, and was made with the others as they are now."""
        path = self.folder / name
        return path.exists() and self._manifest.is_current(name, path.read_bytes())

    def add(self, contents: Mapping[str, bytes], made_from: Sequence[str]) -> None:
        files = self._manifest.files
        for name, content in contents.items():
            self.write(name, content)
            files[name] = Entry(
                sha256=digest(content), made_from={each: files[each].sha256 for each in made_from}
            )
        self.describe({})

    def describe(self, trained_on: Mapping[str, JsonValue]) -> None:
        self._manifest.trained_on |= trained_on
        self.write(MANIFEST, self._manifest.model_dump_json(indent=2).encode() + b"\n")

    def write(self, name: str, content: bytes) -> None:
        unfinished = self.root / "unfinished"
        unfinished.write_bytes(content)
        unfinished.replace(self.folder / name)

    def publish(self) -> None:
        """A reader finds the old set, the new one, or for an instant none: never a mixture."""
        shutil.rmtree(replaced := self.root / "replaced", ignore_errors=True)
        if self._output.exists():
            self._output.rename(replaced)
        self.folder.rename(self._output)
        shutil.rmtree(self.root)
