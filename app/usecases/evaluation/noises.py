"""Noise dictionaries: the bundled ones, and those learnt from recordings of a site."""

from app.errors import ConflictError, NotFoundError
from app.runtime.context import Context
from app.schemas.noises import Noise
from app.schemas.paging import Page, PageQuery
from app.storage import site_models
from app.storage.paging import decode_cursor, encode_cursor
from app.usecases import audit
from app.usecases.callers import Caller
from app.usecases.voice.claims import Upload
from core.errors import SaysoError
from core.verification.noise_check import admits_more_impostors, learn_noise

MAX_SITE_NOISES = 50


def list_noises(context: Context, query: PageQuery) -> Page[Noise]:
    after = decode_cursor(query.cursor) if query.cursor else ""
    rest = [noise for name, noise in sorted(_all_noises(context).items()) if name > after]
    items = rest[: query.limit]
    cursor = encode_cursor(items[-1].name) if len(rest) > query.limit else None
    return Page(items=items, next_cursor=cursor)


def create_noise(context: Context, caller: Caller, name: str, upload: Upload) -> Noise:
    """Only the dictionary is kept, and only if it lets no more impostors in."""
    engine, existing = context.engines.current, _all_noises(context)
    if name in existing:
        raise _taken()
    if len(existing) - len(engine.models.noises) >= MAX_SITE_NOISES:
        raise ConflictError(
            "too_many_noises", f"There are {MAX_SITE_NOISES} of your own already. Delete one."
        )
    sound = upload.samples()
    dictionary = learn_noise(engine, sound)
    if admits_more_impostors(engine, name, dictionary, sound):
        raise SaysoError(
            "noise_admits_impostors",
            "With this dictionary impostors score higher than with the bundled ones, so it was "
            "not kept. Record the site's steady background, without nearby voices or music.",
        )
    with context.database.write() as connection:
        row = site_models.add_noise(connection, name, dictionary)
        if row is None:
            raise _taken()
        audit.record(connection, caller, "create_noise", detail=name)
    context.engines.refresh()
    return Noise.model_validate(row)


def delete_noise(context: Context, caller: Caller, name: str) -> None:
    with context.database.write() as connection:
        if site_models.delete_noise(connection, name):
            audit.record(connection, caller, "delete_noise", detail=name)
        elif name in context.engines.current.models.noises:
            raise ConflictError(
                "bundled_noise", "This dictionary is part of the models, and stays."
            )
        else:
            raise NotFoundError(
                "unknown_noise", "No dictionary has this name. GET /admin/noises lists them."
            )
    context.engines.refresh()


def _all_noises(context: Context) -> dict[str, Noise]:
    bundled = {
        name: Noise(name=name, bundled=True) for name in context.engines.current.models.noises
    }
    with context.database.read() as connection:
        rows = site_models.noise_names(connection)
    return bundled | {row["name"]: Noise.model_validate(row) for row in rows}


def _taken() -> ConflictError:
    return ConflictError(
        "noise_exists", "A dictionary has this name. Choose another, or delete it."
    )
