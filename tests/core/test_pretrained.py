import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest

from core.audio.decoding import read_audio
from core.errors import SaysoError
from core.numerics.model_files import digest
from core.scoring.encoder_source import SHORT_NAMES
from core.scoring.pretrained import PretrainedEncoder
from core.units import unit_length
from tests.core.tiny_encoder import write_encoder

SPEECH = read_audio(Path(__file__).parents[2] / "examples/alice-1.wav")


def naive_filter_bank(samples, window):
    """Kaldi's recipe, step by step."""
    frames = np.lib.stride_tricks.sliding_window_view(samples.astype(float), 400)[::160]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - 0.97 * np.column_stack([frames[:, 0], frames[:, :-1]])
    power = np.abs(np.fft.rfft(frames * window, 512)) ** 2
    mels = np.log1p(np.arange(257) * 31.25 / 700)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 82)
    filters = np.array([np.interp(mels, edges[band : band + 3], [0, 1, 0]) for band in range(80)])
    energies = np.log(np.maximum(power @ filters.T, np.finfo(np.float32).eps))
    return energies - energies.mean(axis=0)


@pytest.mark.parametrize(
    ("name", "window", "scale"),
    [
        ("feats", np.hamming(400), 32768),
        ("feature", np.hanning(400) ** 0.85, 1),
        ("x", np.hanning(400) ** 0.85, 1),
    ],
    ids=["wespeaker", "3d-speaker", "3d-speaker through sherpa-onnx"],
)
def test_each_toolkit_gets_the_features_it_was_trained_on(tmp_path, name, window, scale):
    encoder = PretrainedEncoder(write_encoder(tmp_path / "encoder.onnx", name=name))
    expected = unit_length(np.linalg.norm(naive_filter_bank(SPEECH * scale, window), axis=0))
    np.testing.assert_allclose(encoder.embed_unscaled(SPEECH), expected, atol=1e-5)


def test_a_quiet_recording_has_the_same_embedding(tmp_path):
    encoder = PretrainedEncoder(write_encoder(tmp_path / "encoder.onnx"))
    np.testing.assert_allclose(encoder.embed(SPEECH / 1000), encoder.embed(SPEECH), atol=1e-5)


@pytest.mark.parametrize("samples", [SPEECH[:0], SPEECH[9000:9100], np.zeros(9000, np.float32)])
def test_silence_and_scraps_give_finite_embeddings(tmp_path, samples):
    encoder = PretrainedEncoder(write_encoder(tmp_path / "encoder.onnx"))
    assert np.isfinite(encoder.embed(samples)).all()


def test_the_signature_follows_the_network_and_the_digest_the_file(tmp_path):
    first = PretrainedEncoder(write_encoder(tmp_path / "a.onnx"))
    exported_again = PretrainedEncoder(write_encoder(tmp_path / "b.onnx", name="x", doc="again"))
    other = PretrainedEncoder(write_encoder(tmp_path / "c.onnx", pooling="ReduceMin"))
    assert first.digest != exported_again.digest
    assert np.dot(first.signature, exported_again.signature) == pytest.approx(1)
    assert np.dot(first.signature, other.signature) < 0.5


@pytest.mark.parametrize("fault", [{"shape": "B, T, 40"}, {"shape": "B, 200, 80"}, {"axes": "2"}])
def test_a_network_of_another_form_is_refused_with_the_form_needed(tmp_path, fault):
    with pytest.raises(SaysoError, match="80") as refusal:
        PretrainedEncoder(write_encoder(tmp_path / "encoder.onnx", **fault))
    assert refusal.value.code == "bad_encoder"


def test_a_file_that_is_not_onnx_is_refused(tmp_path):
    (tmp_path / "weights.pt").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(SaysoError, match=r"weights\.pt") as refusal:
        PretrainedEncoder(str(tmp_path / "weights.pt"))
    assert refusal.value.code == "bad_encoder"


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("source", ["cam.onnx", "gone/cam.onnx", "./a/b.onnx", "here/a/b.onnx", ""])
def test_a_mistyped_path_is_not_taken_to_the_hub(hub_cache, source):
    (hub_cache / "here").mkdir()
    with pytest.raises(SaysoError, match="the path of an ONNX file"):
        PretrainedEncoder(source)


@pytest.mark.parametrize("source", ["owner/repo", "owner/repo/onnx/model.onnx"])
def test_a_hub_name_loads_from_the_cache_without_a_network(hub_cache, source):
    repo = hub_cache / "models--owner--repo"
    file = write_encoder(repo / "snapshots" / ("a" * 40) / "onnx/model.onnx")
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text("a" * 40)
    assert PretrainedEncoder(source).digest == PretrainedEncoder(file).digest


@pytest.mark.parametrize("source", ["owner/repo", "owner/repo/model.onnx"])
def test_an_unreachable_hub_gives_a_remedy(hub_cache, source):
    with pytest.raises(SaysoError, match="download the file") as refusal:
        PretrainedEncoder(source)
    assert refusal.value.code == "encoder_not_found"


@pytest.fixture
def hub(hub_cache, monkeypatch):
    """A stand-in for Hugging Face that serves one file, and notes what it is asked for."""
    content, asked = Path(write_encoder(hub_cache / "served/model.onnx")).read_bytes(), []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("X-Repo-Commit", SHORT_NAMES["campplus"].revision)
            self.send_header("ETag", f'"{digest(content)}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        template = (
            f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        )
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield digest(content), asked
        server.shutdown()


def test_the_short_name_fetches_the_pinned_file_once(hub, monkeypatch):
    (served, asked), pinned = hub, SHORT_NAMES["campplus"]
    monkeypatch.setitem(SHORT_NAMES, "campplus", replace(pinned, sha256=served))
    assert PretrainedEncoder("campplus").digest == served
    assert set(asked) == {f"/{pinned.repo}/resolve/{pinned.revision}/{pinned.file}"}
    asked.clear()
    assert (PretrainedEncoder("campplus").digest, asked) == (served, [])


def test_a_download_with_another_digest_is_refused(hub):
    with pytest.raises(SaysoError, match="SHA-256 differs"):
        PretrainedEncoder("campplus")
