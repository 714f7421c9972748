"""Other sets of models than the bundled one, made from it."""

import io
import shutil

import numpy as np

from core.numerics.model_files import BUNDLED
from core.training.draft import Draft
from core.verification.engine import shipped_calibration
from core.verification.models import Models


def with_negated_ivectors(folder, *, calibrated=True):
    """The i-vector space with its axes reversed: as good, but its i-vectors fit no older one."""
    bundled, file = Models(), io.BytesIO()
    arrays = bundled.files.arrays("ivector.npz")
    np.savez(file, **arrays | {"variability": -arrays["variability"]})
    draft = Draft(shutil.copytree(BUNDLED, folder))
    draft.add({"ivector.npz": file.getvalue()}, [])
    if calibrated:  # every cosine is as it was, so the same calibration holds
        renamed = {"models": Models(draft.folder).base_id}
        calibration = shipped_calibration(bundled).model_copy(update=renamed)
        draft.write("calibration.json", calibration.model_dump_json().encode())
    draft.publish()
    return folder
