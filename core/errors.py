"""Faults in what a user gave us."""


class SaysoError(Exception):
    """Carries a stable `code`, and a message that names the cause and the remedy."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail
