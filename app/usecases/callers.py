"""Who is asking, and what they may do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.errors import ForbiddenError

if TYPE_CHECKING:  # the command line imports this file at its start, and pydantic is slow
    from app.schemas.keys import Scope


@dataclass(frozen=True)
class Caller:
    id: str  # an API key's id, or a word for the server itself
    scopes: frozenset[str] = frozenset({"admin"})
    request_id: str | None = None
    max_false_accept_rate: float | None = None

    def has(self, *any_of: Scope) -> bool:
        return not self.scopes.isdisjoint({"admin", *any_of})

    def require(self, *any_of: Scope, to: str) -> None:
        if not self.has(*any_of):
            wanted = " or ".join(f"`{scope}`" for scope in any_of)
            raise ForbiddenError("missing_scope", f"Use a key with the scope {wanted} to {to}.")


COMMAND_LINE = Caller("command-line")
