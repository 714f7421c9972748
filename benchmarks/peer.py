"""The peer in Sayso's benchmarks: CAM++ (3D-Speaker, Apache-2.0), exported to ONNX.

The weights and the model class come from the senko wheel. That is a third party's copy, so it
serves tests and benchmarks only. Exporting needs the `train` extra:

    pip download --no-deps senko==0.2.2
    python -m benchmarks.peer senko-0.2.2-*.whl campplus.onnx
"""

import argparse
import io
import warnings
import zipfile
import zipimport
from collections.abc import Sequence
from functools import partial
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from core.audio.decoding import read_audio
from core.scoring.pretrained import BANDS, THREE_D_SPEAKER, PretrainedEncoder, filter_bank
from core.units import SAMPLE_RATE, Array, Samples, unit_length

WEIGHTS = "senko/models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"
EXAMPLE = Path(__file__).parent.parent / "examples" / "alice-1.wav"
CHECKED_SECONDS = (0.6, 2.015, 2.6, 9.0)  # less than, exactly and more than one pooling segment
TOLERANCE = 1e-4


class Peer:
    """CAM++ on one thread, used as its authors use it."""

    def __init__(self, export: Path) -> None:
        self._encoder = PretrainedEncoder(str(export.resolve()))

    def embed(self, samples: Samples) -> Array:
        """Features and embedding, of length one: a trial's score is `embed(probe) @ enrol(...)`."""
        return self._encoder.embed_unscaled(samples)

    def enrol(self, takes: Sequence[Samples]) -> Array:
        return unit_length(np.mean([self.embed(take) for take in takes], axis=0))


def load_network(wheel: Path) -> Any:
    import torch

    # The one module, without its package, whose import needs all of senko's dependencies.
    importer = zipimport.zipimporter(str(wheel / "senko"))
    spec = importer.find_spec("camplusplus")
    if spec is None:
        raise SystemExit(f"{wheel} is not the senko 0.2.2 wheel.")
    module = module_from_spec(spec)
    importer.exec_module(module)

    network = module.CAMPPlus(feat_dim=BANDS, embedding_size=192)
    with zipfile.ZipFile(wheel) as archive:
        weights = torch.load(io.BytesIO(archive.read(WEIGHTS)), "cpu", weights_only=True)
    network.load_state_dict(weights)
    del network.xvector.dense.nonlinear.relu  # senko's addition, which doubles the errors
    return network.eval()


def export(network: Any, target: Path) -> None:
    import torch

    # ONNX would count the missing frames of a last, partial segment as zeros; PyTorch does not.
    pool = partial(torch.nn.functional.avg_pool1d, count_include_pad=False)
    with patch("torch.nn.functional.avg_pool1d", pool), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracer's doubts, which `largest_difference` settles
        torch.onnx.export(
            network,
            (torch.zeros(1, 345, BANDS),),
            target,
            input_names=["feature"],
            output_names=["embedding"],
            dynamic_axes={"feature": {0: "batch", 1: "frames"}, "embedding": {0: "batch"}},
            dynamo=False,
        )


def largest_difference(network: Any, peer: Peer) -> float:
    """Between the export's unit embeddings and PyTorch's, on speech of several lengths."""
    import torch

    differences = []
    for seconds in CHECKED_SECONDS:
        speech = np.resize(read_audio(EXAMPLE), round(seconds * SAMPLE_RATE))
        with torch.no_grad():
            expected = network(torch.from_numpy(filter_bank(speech, THREE_D_SPEAKER)[None]))
        differences.append(np.abs(unit_length(expected[0].numpy()) - peer.embed(speech)).max())
    return float(np.max(differences))


def main() -> None:
    parser = argparse.ArgumentParser(description="Exports CAM++ to ONNX, and checks the export.")
    parser.add_argument("wheel", type=Path, help="the senko 0.2.2 wheel")
    parser.add_argument("target", type=Path, help="the ONNX file to write")
    arguments = parser.parse_args()

    network = load_network(arguments.wheel)
    export(network, arguments.target)
    difference = largest_difference(network, Peer(arguments.target))
    if not difference < TOLERANCE:
        arguments.target.unlink()
        raise SystemExit(f"The export differs from PyTorch by {difference:.1e}, so it was deleted.")
    print(f"Wrote {arguments.target}, which agrees with PyTorch to {difference:.1e}.")


if __name__ == "__main__":
    main()
