"""How the client commands reach a running service."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn
from urllib.parse import quote

import typer

from app.cli.terminal import print_table

if TYPE_CHECKING:
    import httpx

DEFAULT_URL = "http://127.0.0.1:8000"
THIS_MACHINE = frozenset({"127.0.0.1", "localhost", "::1"})
TIMEOUT_SECONDS = 120
PAGE_SIZE = 500
STANDARD_INPUT = Path("-")

Url = Annotated[str, typer.Option("--url", envvar="SAYSO_URL", help="The running service.")]
Key = Annotated[
    str | None,
    typer.Option(
        "--key",
        envvar="SAYSO_KEY",
        help="An API key. For a service on this machine, its admin key by default.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the reply, or the error, as JSON.")]
Json = Any
Columns = Mapping[str, Callable[[Json], object]]


class Exit(IntEnum):
    DONE = 0  # for `verify`: accepted, and nothing else
    REJECTED = 1
    REFUSED = 2
    INCONCLUSIVE = 3
    LOCKED_OUT = 4
    UNAVAILABLE = 5


def default_key(host: str) -> str | None:
    """This machine's admin key, which must not go to whatever other host a URL names."""
    if host not in THIS_MACHINE:
        return None
    from app.settings import load_settings

    settings = load_settings()
    if settings.admin_key:
        return settings.admin_key.get_secret_value()
    file = settings.admin_key_file
    return file.read_text("utf-8-sig", errors="replace") if file.is_file() else None


class Client:
    def __init__(self, url: str, key: str | None, as_json: bool) -> None:
        import httpx

        self._as_json = as_json
        try:
            self._url = httpx.URL(url.rstrip("/") + "/")
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            self.fail("bad_url", f"{url!r} is not a service's address. Write it as {DEFAULT_URL}.")
        key = (key or default_key(self._url.host) or "").strip()
        if not (key and key.isascii() and key.isprintable()):
            self.fail("missing_key", "Set SAYSO_KEY to an API key; `sayso create-key` makes one.")
        self._http = httpx.Client(
            base_url=self._url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=TIMEOUT_SECONDS,
            trust_env=self._url.host not in THIS_MACHINE,  # a proxy has no business with this key
        )

    def fail(self, code: str, detail: str, end: Exit = Exit.REFUSED, /, **more: Json) -> NoReturn:
        if self._as_json:
            typer.echo(json.dumps({"code": code, "detail": detail, **more}, indent=2))
        else:
            typer.echo(f"Error: {detail}", err=True)
        raise typer.Exit(end)

    def send(self, method: str, *segments: str, **request: Any) -> bytes:
        return self.request(method, *segments, **request).content

    def request(self, method: str, *segments: str, **request: Any) -> httpx.Response:
        """Ends the command, with the service's own explanation, unless the request succeeds."""
        import httpx

        for segment in segments:
            # A URL would drop these, and so make deleting a phrase erase its speaker.
            if segment in ("", ".", ".."):
                self.fail("invalid_request", f"{segment!r} cannot be an id.")
        try:
            path = "/".join(quote(segment, safe="") for segment in segments)
            response = self._http.request(method, path, **request)
        except UnicodeError:
            self.fail("invalid_request", "An argument is not UTF-8 text. Check your locale.")
        except httpx.HTTPError as error:
            remedy = "Start it with `sayso serve`, or give its --url."
            detail = f"No answer from Sayso at {self._url} ({error}). {remedy}"
            self.fail("unreachable", detail, Exit.UNAVAILABLE)
        if "x-request-id" not in response.headers:  # Sayso puts it on every reply
            self._not_sayso(response)
        if not response.is_success:
            self._explain(response)
        return response

    def _explain(self, response: httpx.Response) -> NoReturn:
        if response.headers.get("content-type") != "application/problem+json":
            self._not_sayso(response)
        problem = response.json()
        code, detail = problem.pop("code", "unknown"), problem.pop("detail", response.reason_phrase)
        if (wait := response.headers.get("retry-after", "")).isdecimal():
            problem["retry_after"] = int(wait)
        end = Exit.LOCKED_OUT if code in ("locked_out", "suspended") else Exit.REFUSED
        self.fail(code, detail, Exit.UNAVAILABLE if response.is_server_error else end, **problem)

    def _not_sayso(self, response: httpx.Response) -> NoReturn:
        cause = f"Something else answered at {self._url}, with status {response.status_code}."
        self.fail("unexpected_reply", f"{cause} Check that Sayso runs there.", Exit.UNAVAILABLE)

    def call(self, method: str, *segments: str, **request: Any) -> Json:
        try:
            return json.loads(self.send(method, *segments, **request))
        except ValueError:
            detail = f"{self._url} did not answer with JSON. Check that Sayso runs there."
            self.fail("unexpected_reply", detail, Exit.UNAVAILABLE)

    def every(self, *segments: str, **query: Json) -> Iterator[Json]:
        """The items of all pages of a listing."""
        query = given(limit=PAGE_SIZE, **query)
        while True:
            page = self.call("GET", *segments, params=query)
            yield from page["items"]
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    def first(self, count: int, *segments: str, **query: Json) -> list[Json]:
        return list(islice(self.every(*segments, **query), count))

    def upload(self, field: str, path: Path) -> tuple[str, tuple[str, bytes]]:
        """A part of a multipart form."""
        if path == STANDARD_INPUT:
            if sys.stdin.isatty():
                self.fail("unreadable_file", "`-` reads audio from a pipe, and there is none.")
            return field, ("standard input", sys.stdin.buffer.read())
        try:
            return field, (os.fsencode(path.name).decode(errors="replace"), path.read_bytes())
        except OSError as error:
            self.fail("unreadable_file", f"Cannot read {str(path)!r}: {error.strerror}.")

    def save(self, content: bytes, path: Path) -> None:
        """To a new file that only its owner may read."""
        try:
            path.touch(mode=0o600, exist_ok=False)
            path.write_bytes(content)
        except OSError as error:
            self.fail("unwritable_file", f"Cannot write {str(path)!r}: {error.strerror}.")
        self.show({"wrote": str(path)}, f"Wrote {path}.")

    def show(self, reply: Json, *lines: str) -> None:
        typer.echo(json.dumps(reply, indent=2) if self._as_json else "\n".join(lines))

    def show_all(self, items: list[Json], columns: Columns, when_empty: str) -> None:
        """`columns` maps each title to a function of an item."""
        if self._as_json or not items:
            self.show(items, when_empty)
        else:
            print_table(
                list(columns), [[cell(item) for cell in columns.values()] for item in items]
            )


def given(**fields: Json) -> dict[str, Json]:
    return {name: value for name, value in fields.items() if value is not None}
