"""Enrolment and verification."""

from typing import Annotated

from fastapi import File, Response

from app.routes import metrics
from app.routes.dependencies import CallerDep, ContextDep, QueueDep
from app.routes.forms import (
    MAX_UPLOAD_BYTES,
    REPEATED,
    REPEATED_HEADER,
    EnrolForm,
    IdempotencyKey,
    VerifyForm,
)
from app.routes.guard import guarded_router
from app.routes.problems import documented
from app.schemas.attempts import Verification
from app.schemas.speakers import CheckedTakes, Enrolled
from app.usecases.voice import enrolling as enrolment
from app.usecases.voice import verification
from app.usecases.voice.claims import choose_method
from app.usecases.voice.enrolling import EnrolRequest
from app.usecases.voice.verification import VerifyRequest

enrolling = guarded_router("enroll", "manage", tag="Voice", max_bytes=MAX_UPLOAD_BYTES)
verifying = guarded_router("verify", tag="Voice", max_bytes=MAX_UPLOAD_BYTES)


@enrolling.post(
    "/enroll",
    status_code=201,
    response_model=Enrolled,
    responses={
        200: {"model": CheckedTakes, "description": "With `dry_run`: the takes are good."},
        201: {"headers": {REPEATED: REPEATED_HEADER}},
        409: documented("This speaker and phrase are enrolled already."),
        422: documented("A field or a take is at fault; `errors` lists the faulty takes."),
    },
)
async def enroll(
    form: Annotated[EnrolForm, File()],
    context: ContextDep,
    caller: CallerDep,
    queue: QueueDep,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Enrolled | Response:
    """Learns a speaker's passphrase from up to ten takes. A refusal stores nothing."""
    if form.dry_run:
        checked = await queue.run(enrolment.check, context, form.takes)
        return Response(checked.model_dump_json(), media_type="application/json")
    request = EnrolRequest(form.claim, form.takes, form.replace, form.consent, idempotency_key)
    reply, repeated = await queue.run(enrolment.enrol, context, caller, request)
    if repeated:
        response.headers[REPEATED] = "true"
    return reply


@verifying.post(
    "/verify",
    responses={
        200: {"headers": {REPEATED: REPEATED_HEADER}},
        403: documented("The speaker is suspended, or the key may not ask for this."),
        404: documented("This speaker and phrase are not enrolled."),
        429: documented("The speaker is locked out. See `Retry-After`."),
    },
)
async def verify(
    form: Annotated[VerifyForm, File()],
    context: ContextDep,
    caller: CallerDep,
    queue: QueueDep,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Verification:
    """Decides one login attempt. A rejection is a 200 too: only `accept` authenticates."""
    method = choose_method(context.settings, form.enhancer, form.scorer, form.noise)
    request = VerifyRequest(
        form.claim,
        form.upload,
        method,
        form.reference,
        idempotency_key,
        false_accept_rate=form.false_accept_rate,
        learn=form.learn,
    )
    reply, repeated = await queue.run(verification.verify, context, caller, request)
    if repeated:
        response.headers[REPEATED] = "true"
    else:
        outcome = (reply.decision, reply.reason or "none")
        metrics.VERIFICATIONS.labels(*outcome, reply.enhancer, reply.scorer).inc()
        if reply.locked_until:
            metrics.LOCKS.inc()
    return reply
