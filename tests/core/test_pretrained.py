from pathlib import Path

import huggingface_hub.constants
import numpy as np
import onnx
import onnx.parser
import pytest

from core.audio.decoding import read_audio
from core.errors import SaysoError
from core.scoring.pretrained import PretrainedEncoder
from core.units import unit_length

SPEECH = read_audio(Path(__file__).parents[2] / "examples/alice-1.wav")


def write_encoder(path, *, name="feature", shape="B, T, 80", pooling="ReduceL2", axes="1", doc=""):
    """A network that pools each band over time, so its output shows what it was fed."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13], doc_string: "{doc}">
        encoder (float[{shape}] {name}) => (float[B, size] embedding) {{
            embedding = {pooling} <axes = [{axes}], keepdims = 0> ({name})
        }}""")
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
    return str(path)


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
    assert first.signature @ exported_again.signature == pytest.approx(1)
    assert first.signature @ other.signature < 0.5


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
    with pytest.raises(SaysoError, match="Give the path of an ONNX file"):
        PretrainedEncoder(source)


def test_a_hub_name_loads_from_the_cache_without_a_network(hub_cache):
    repo = hub_cache / "models--owner--repo"
    file = write_encoder(repo / "snapshots" / ("a" * 40) / "onnx/model.onnx")
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text("a" * 40)
    assert PretrainedEncoder("owner/repo/onnx/model.onnx").digest == PretrainedEncoder(file).digest


@pytest.mark.parametrize("source", ["owner/repo", "owner/repo/model.onnx"])
def test_an_unreachable_hub_gives_a_remedy(hub_cache, source):
    with pytest.raises(SaysoError, match="download the file") as refusal:
        PretrainedEncoder(source)
    assert refusal.value.code == "encoder_not_found"
