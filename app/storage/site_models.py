"""What a site adds to the bundled models: a calibration, and noise dictionaries."""

from collections.abc import Sequence

from sqlalchemy import Connection, RowMapping, delete, select, union_all

from app.storage.database import upsert
from app.storage.packing import pack, unpack
from app.storage.schema import new_id, now
from app.storage.tables import calibrations, noises
from core.units import Array, Arrays

_REVISION = union_all(select(calibrations.c.id), select(noises.c.id))


def revision(connection: Connection) -> frozenset[str]:
    """Changes whenever a calibration or a noise does."""
    return frozenset(connection.scalars(_REVISION))


def calibrations_by_models(connection: Connection) -> dict[str, str]:
    rows = connection.execute(select(calibrations))
    return {row.models_id: row.calibration for row in rows}


def store_calibration(connection: Connection, models_id: str, text: str) -> None:
    values = {"id": new_id(), "calibration": text}
    statement = upsert(connection, calibrations).values(models_id=models_id, **values)
    connection.execute(statement.on_conflict_do_update(index_elements=["models_id"], set_=values))


def delete_calibrations(connection: Connection) -> None:
    connection.execute(delete(calibrations))


def noise_dictionaries(connection: Connection) -> Arrays:
    rows = connection.execute(select(noises).order_by(noises.c.id))
    return {row.name: unpack(row.dictionary)["atoms"] for row in rows}


def noise_names(connection: Connection) -> Sequence[RowMapping]:
    return connection.execute(select(noises.c.name, noises.c.created_at)).mappings().all()


def add_noise(connection: Connection, name: str, dictionary: Array) -> RowMapping | None:
    """None if the name is taken."""
    statement = upsert(connection, noises).values(
        name=name, id=new_id(), created_at=now(), dictionary=pack({"atoms": dictionary})
    )
    added = statement.on_conflict_do_nothing().returning(noises.c.name, noises.c.created_at)
    return connection.execute(added).mappings().first()


def delete_noise(connection: Connection, name: str) -> bool:
    return connection.execute(delete(noises).where(noises.c.name == name)).rowcount > 0
