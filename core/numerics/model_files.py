"""A folder of trained models, and the manifest that binds its files together."""

import hashlib
import io
from pathlib import Path

import numpy as np
from pydantic import BaseModel, JsonValue, ValidationError

from core.cache import Cache
from core.errors import SaysoError
from core.numerics.inference import Network
from core.units import Arrays

BUNDLED = Path(__file__).parents[1] / "models"
MANIFEST = "manifest.json"


class Entry(BaseModel):
    sha256: str
    made_from: dict[str, str]  # the digests of the files that it was made with


class Manifest(BaseModel):
    trained_on: dict[str, JsonValue] = {}
    files: dict[str, Entry] = {}

    def is_current(self, name: str, content: bytes) -> bool:
        """Whether this is the file that was listed, and was made with the others that are."""
        entry = self.files.get(name)
        return (
            entry is not None
            and entry.sha256 == digest(content)
            and all(
                source in self.files and self.files[source].sha256 == sha256
                for source, sha256 in entry.made_from.items()
            )
        )


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class ModelFiles:
    """Held in memory, so that a later change on disk cannot mix two sets of models."""

    def __init__(self, folder: Path) -> None:
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
            self._contents = {name: (folder / name).read_bytes() for name in manifest.files}
            # Each names its own models, so the manifest does not list them.
            self.calibrations = [
                path.read_bytes() for path in sorted(folder.glob("calibration*.json"))
            ]
        except OSError as error:
            raise _bad_models(f"{error.filename} cannot be read") from error
        except ValidationError as error:
            raise _bad_models(f"{folder / MANIFEST} is damaged") from error
        for name, content in self._contents.items():
            if not manifest.is_current(name, content):
                raise _bad_models(f"{folder / name} does not belong with the files beside it")
        self.digests = sorted(entry.sha256 for entry in manifest.files.values())
        self._cache = Cache()

    def arrays(self, name: str) -> Arrays:
        with np.load(io.BytesIO(self._content(name)), allow_pickle=False) as file:
            return dict(file)

    def network(self, name: str) -> Network:
        return self._cache.get(name, lambda: Network(self._content(name)))

    def _content(self, name: str) -> bytes:
        if name not in self._contents:
            raise _bad_models(f"The models lack {name}")
        return self._contents[name]


def _bad_models(fault: str) -> SaysoError:
    return SaysoError(
        "bad_models", f"{fault}. Name a folder as `sayso train` wrote it, or train again."
    )
