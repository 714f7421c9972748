"""Who is asking, and what they may do."""

from dataclasses import dataclass
from typing import Literal

from app.errors import ForbiddenError

Scope = Literal["verify", "enroll", "manage", "metrics", "admin"]


@dataclass(frozen=True)
class Caller:
    id: str  # an API key's id, or a word for the server itself
    scopes: frozenset[str] = frozenset({"admin"})
    request_id: str | None = None

    def require(self, *any_of: Scope, to: str) -> None:
        if self.scopes.isdisjoint({"admin", *any_of}):
            wanted = " or ".join(f"`{scope}`" for scope in any_of)
            raise ForbiddenError("missing_scope", f"Use a key with the scope {wanted} to {to}.")


COMMAND_LINE = Caller("command-line")
