"""Models and calibrations cannot be mismatched."""

import shutil

import pytest

from core.errors import SaysoError
from core.evaluation.reporting import read_bundled_report
from core.numerics.model_files import BUNDLED
from core.training.draft import Draft
from core.verification.engine import Engine
from core.verification.models import Models
from tests.core.model_sets import with_negated_ivectors
from tests.core.tiny_encoder import write_encoder


def test_a_calibration_is_refused_for_other_models(engine, tmp_path):
    other = Models(with_negated_ivectors(tmp_path / "models", calibrated=False))
    with pytest.raises(SaysoError, match="has no calibration"):
        Engine(other)
    with pytest.raises(SaysoError, match="fitted on other models"):
        Engine(other, engine.calibration)


def test_a_calibration_is_refused_for_another_added_encoder(engine, tmp_path):
    models = Models(encoder=write_encoder(tmp_path / "encoder.onnx"))
    with pytest.raises(SaysoError) as refusal:
        Engine(models)
    assert refusal.value.code == "encoder_not_calibrated"
    with pytest.raises(SaysoError, match="fitted on other models"):
        Engine(models, engine.calibration)


def test_a_file_that_was_swapped_by_hand_is_refused(tmp_path):
    folder = shutil.copytree(BUNDLED, tmp_path / "models")
    shutil.copy(folder / "gmm_medium.npz", folder / "gmm_wide.npz")
    with pytest.raises(SaysoError, match=r"gmm_wide\.npz does not belong"):
        Models(folder)


def test_a_cohort_is_refused_beside_another_encoder(tmp_path):
    draft = Draft(shutil.copytree(BUNDLED, tmp_path / "models"))
    draft.add({"encoder.onnx": (BUNDLED / "vad.onnx").read_bytes()}, [])
    with pytest.raises(SaysoError, match=r"cohort\.npz does not belong"):
        Models(draft.folder)


def test_every_shipped_file_is_of_the_shipped_models(engine):
    calibrations = [*map(engine.calibration.model_validate_json, engine.models.files.calibrations)]
    assert [each.models for each in calibrations] == [engine.models.base_id] * 2
    assert read_bundled_report(BUNDLED).model_version == engine.model_version
