"""The example takes, through enrolment, noise and verification."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from app.runtime.context import Context, open_context
from app.schemas.attempts import Verification
from app.settings import Settings
from app.usecases.callers import COMMAND_LINE
from app.usecases.voice.claims import Claim, Upload, find_enrolment
from app.usecases.voice.enrolling import EnrolRequest, enrol
from app.usecases.voice.verification import VerifyRequest, verify
from core.audio.decoding import encode_wav
from core.numerics.acoustics import add_noise
from core.verification.methods import Method

EXAMPLES = Path(__file__).parents[3] / "examples"
PASSPHRASE = "My voice opens the garden gate."
ALICE = Claim("alice")
# Who tries, with which example, and in which noise at which SNR.
TRIES = (
    ("Alice", "alice-4", None),
    ("Alice in a canteen", "alice-5", ("canteen", 10)),
    ("Alice in a car", "alice-6", ("car", 0)),
    ("Alice in white noise", "alice-7", ("white", 10)),
    ("Alice, with other words", "alice-other-words", None),
    ("Bob", "bob-1", None),
    ("Carol in white noise", "carol-1", ("white", 10)),
    ("A copy of Alice's first login", "alice-4", ("fan", 10)),
)


def run_demo(save_to: Path | None) -> dict[str, Verification]:
    if save_to:
        save_to.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="sayso-demo-") as folder:
        # Built without the environment, whose SAYSO_DATABASE_URL may name real people's data.
        settings = Settings.model_construct(data_dir=Path(folder))
        with open_context(settings) as context:
            takes = [_example(f"alice-{number}") for number in (1, 2, 3)]
            enrol(context, COMMAND_LINE, EnrolRequest(ALICE, takes))
            replies = {}
            for who, name, noise in TRIES:
                upload = _in_noise(context, _example(name), *noise) if noise else _example(name)
                request = VerifyRequest(ALICE, upload, Method())
                replies[who], _ = verify(context, COMMAND_LINE, request)
                if save_to and noise:
                    _save(context, upload, save_to)
            return replies


def _example(name: str) -> Upload:
    return Upload(name, (EXAMPLES / f"{name}.wav").read_bytes())


def _in_noise(context: Context, upload: Upload, noise: str, snr: int) -> Upload:
    rng = np.random.default_rng(0)
    speech = upload.samples()
    sound = context.engines.current.synthetic_noise(noise, len(speech), rng)
    return Upload(f"{upload.name}-{noise}-{snr}db", encode_wav(add_noise(speech, sound, snr, rng)))


def _save(context: Context, noisy: Upload, folder: Path) -> None:
    engine = context.engines.current
    voiceprint = context.voiceprints.get(engine, find_enrolment(context, ALICE))
    enhanced = engine.enhance(noisy.analysed_by(engine), voiceprint, Method())
    (folder / f"{noisy.name}.wav").write_bytes(noisy.data)
    (folder / f"{noisy.name}-enhanced.wav").write_bytes(encode_wav(enhanced))
