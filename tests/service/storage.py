"""Reaching a deployment's storage from the test's own process."""

from app.settings import Settings


def settings_of(deployment, **changes):
    ours = {k: v for k, v in deployment.environment.items() if k.startswith("SAYSO_")}
    return Settings(**{k.removeprefix("SAYSO_").lower(): v for k, v in ours.items()} | changes)


def damage(deployment, table, **values):
    """Flips a bit in one encrypted row."""
    (row,) = deployment.rows(table, **values)
    sealed = row["sealed"][:-1] + bytes([row["sealed"][-1] ^ 1])
    with deployment.transaction() as connection:
        connection.execute(table.update().filter_by(**values).values(sealed=sealed))
