"""Trying the methods on a recording, and the noise dictionaries that they use."""

from typing import Annotated

from fastapi import File, Query, Response, UploadFile
from pydantic import Field

from app.routes.dependencies import CallerDep, ContextDep, QueueDep
from app.routes.forms import MAX_UPLOAD_BYTES, AudioForm, ProbeForm
from app.routes.guard import guarded_router
from app.schemas.fields import Identifier
from app.schemas.noises import Noise, NoiseName
from app.schemas.paging import Page, PageQuery
from app.usecases.evaluation import noises
from app.usecases.voice import comparing
from app.usecases.voice.comparing import Comparison, Experiment
from core.audio.decoding import MAX_SECONDS
from core.evaluation.plan import Seed, Snr
from core.verification.noise_check import MIN_NOISE

router = guarded_router("admin", tag="Methods", max_bytes=MAX_UPLOAD_BYTES)


class ExperimentForm(ProbeForm):
    add_noise: Identifier | None = Field(
        default=None, description="Mixes in noise made from the dictionary of this name."
    )
    snr: Snr = Field(default=10, description="Of that mix, in dB.")
    seed: Seed = Field(default=0, description="The same seed gives the same mix.")

    @property
    def experiment(self) -> Experiment:
        mix = self.add_noise, self.snr, self.seed
        return Experiment(self.claim, self.upload, self.enhancer, self.scorer, self.noise, *mix)


class NoiseForm(AudioForm):
    name: NoiseName = Field(examples=["workshop"])
    file: UploadFile = Field(
        description=f"{MIN_NOISE:g} to {MAX_SECONDS} s of the site, with nobody speaking nearby."
    )


@router.post("/admin/compare")
async def compare_methods(
    form: Annotated[ExperimentForm, File()], context: ContextDep, caller: CallerDep, queue: QueueDep
) -> Comparison:
    """Every method's score, or those of one `enhancer` or `scorer`. It is no login attempt."""
    return await queue.run(comparing.compare, context, caller, form.experiment)


@router.post(
    "/admin/enhance", response_class=Response, responses={200: {"content": {"audio/wav": {}}}}
)
async def enhance_recording(
    form: Annotated[ExperimentForm, File()], context: ContextDep, caller: CallerDep, queue: QueueDep
) -> Response:
    """The recording as the enhancer leaves it. It is no login attempt."""
    wav = await queue.run(comparing.enhance, context, caller, form.experiment)
    return Response(wav, media_type="audio/wav")


@router.get("/admin/noises")
def list_noises(query: Annotated[PageQuery, Query()], context: ContextDep) -> Page[Noise]:
    return noises.list_noises(context, query)


@router.post("/admin/noises", status_code=201)
async def create_noise(
    form: Annotated[NoiseForm, File()], context: ContextDep, caller: CallerDep, queue: QueueDep
) -> Noise:
    """Learns a dictionary, which `auto` considers. One that lets more impostors in is refused."""
    upload = form.upload_of(form.file)
    return await queue.run(noises.create_noise, context, caller, form.name, upload)


@router.delete("/admin/noises/{name}", status_code=204)
def delete_noise(name: Identifier, context: ContextDep, caller: CallerDep) -> None:
    noises.delete_noise(context, caller, name)
