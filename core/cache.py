"""Results kept beside the object that they are about, so that both go together."""

from collections.abc import Callable, Hashable
from typing import Any


class Cache:
    """For results with a key; one without is a `functools.cached_property`."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def get[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = compute()
        value: Value = self._values[key]
        return value
