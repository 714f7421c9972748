"""Refuses what FastAPI would silently ignore: unknown parameters, repeats and stray bodies."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAliasType, get_args, get_origin

from fastapi import UploadFile, params
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict

from core.errors import SaysoError

# Any other name may be a piece of a mislabelled recording, and is never echoed.
PLAIN_NAME = re.compile(r"[A-Za-z_][\w.\[\]-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class Fields:
    """The names that a route's query or form takes."""

    what: str
    names: tuple[str, ...]
    lists: frozenset[str]
    files: frozenset[str]

    @classmethod
    def of_query(cls, route: APIRoute) -> Self:
        return cls._of("query parameter", _query_types(route.dependant))

    @classmethod
    def of_form(cls, route: APIRoute) -> Self | None:
        if route.body_field is None or not isinstance(route.body_field.field_info, params.Form):
            return None
        return cls._of("field", _types([route.body_field]))

    @classmethod
    def _of(cls, what: str, types: Mapping[str, Any]) -> Self:
        lists, files = (
            frozenset(name for name in types if kind in _parts(types[name]))
            for kind in (list, UploadFile)
        )
        return cls(what, tuple(types), lists, files)

    def check(self, given: ImmutableMultiDict[str, Any]) -> None:
        for name, count in Counter(name for name, _ in given.multi_items()).items():
            if name not in self.names:
                shown = f"`{name}`" if PLAIN_NAME.fullmatch(name) else "A name that was sent"
                known = ", ".join(self.names) or "none"
                raise invalid(f"{shown}: no such {self.what} here. This route takes {known}.")
            if count > 1 and name not in self.lists:
                raise invalid(f"`{name}`: sent {count} times. Send this {self.what} once.")


def invalid(detail: str) -> SaysoError:
    return SaysoError("invalid_request", detail)


def _query_types(dependant: Dependant) -> dict[str, Any]:
    types = _types(dependant.query_params)
    for dependency in dependant.dependencies:
        types |= _query_types(dependency)
    return types


def _types(parameters: Iterable[Any]) -> dict[str, Any]:
    """By name. A model stands for its fields."""
    types: dict[str, Any] = {}
    for parameter in parameters:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            types |= {f.alias or name: f.annotation for name, f in kind.model_fields.items()}
        else:
            types[parameter.alias] = kind
    return types


def _parts(annotation: Any) -> Iterator[Any]:
    """Every type that an annotation is made of."""
    origin = get_origin(annotation) or annotation
    yield origin
    if isinstance(origin, TypeAliasType):
        yield from _parts(origin.__value__)
    for argument in get_args(annotation):
        yield from _parts(argument)
