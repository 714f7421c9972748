"""A folder of trained models, as `sayso train` writes it."""

import hashlib
from pathlib import Path

import numpy as np

from core.errors import SaysoError
from core.features.cepstra import GMM_FEATURES, GMM_MEL_FEATURES
from core.numerics.inference import Network
from core.numerics.mixture import Mixture
from core.scoring import BackEnd
from core.scoring.encoder import EncoderBackEnd
from core.scoring.gmm import GmmBackEnd
from core.scoring.ivector import Extractor, IvectorBackEnd
from core.scoring.phrase import Aligner
from core.units import Arrays

BUNDLED = Path(__file__).parents[1] / "models"
FILES = (
    "listener.onnx",
    "encoder.onnx",
    "cohort.npz",
    "ivector.npz",
    "gmm.npz",
    "gmm_mel.npz",
    "noises.npz",
)
# Raise this with any change to how takes become stored arrays, so that they are derived again.
RECIPE = 2


def read_arrays(path: Path) -> Arrays:
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def short_hash(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:10]


def version_of(folder: Path) -> str:
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise SaysoError(
            "bad_models",
            f"{folder} lacks {', '.join(missing)}. Name a folder that `sayso train` wrote.",
        )
    return short_hash(bytes([RECIPE]), *((folder / name).read_bytes() for name in FILES))


class ModelSet:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.version = version_of(folder)
        self.listener = Network(folder / "listener.onnx")
        self.encoder = Network(folder / "encoder.onnx")
        self.noises = read_arrays(folder / "noises.npz")
        cohort = read_arrays(folder / "cohort.npz")
        self.aligner = Aligner(self.encoder, cohort["frame_axes"])
        ivector = read_arrays(folder / "ivector.npz")
        self.back_ends: dict[str, BackEnd] = {
            "ivector": IvectorBackEnd(
                Extractor(Mixture.from_arrays(ivector), ivector["variability"])
            ),
            "gmm": GmmBackEnd(GMM_FEATURES, self._mixture("gmm.npz")),
            "gmm_mel": GmmBackEnd(GMM_MEL_FEATURES, self._mixture("gmm_mel.npz")),
            "encoder": EncoderBackEnd(self.encoder, cohort["embeddings"]),
        }

    def _mixture(self, name: str) -> Mixture:
        return Mixture.from_arrays(read_arrays(self.folder / name))
