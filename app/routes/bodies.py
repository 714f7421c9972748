"""Reads a request's body as its route declares it, and names the mistake in any other."""

import sys

from fastapi import HTTPException, Request
from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import FormParser, MultiPartException, MultiPartParser

from app.routes.inputs import PLAIN_NAME, Fields, invalid

MAX_FIELD_BYTES = 64 * 2**10
MAX_PARTS = 100
LONGEST_PATH = 1024
EMPTY_BODIES = (b"", b"{}", b"null")  # some clients send these for no body


class _Multipart(MultiPartParser):
    """Takes a part for a file if the route does, since many clients give it no `filename`."""

    spool_max_size = sys.maxsize  # no upload is ever spooled to disk

    def __init__(self, request: Request, files: frozenset[str]) -> None:
        super().__init__(
            request.headers,
            request.stream(),
            max_files=MAX_PARTS,
            max_fields=MAX_PARTS,
            max_part_size=MAX_FIELD_BYTES,
        )
        self._file_names = {name.encode(): name for name in files}
        self._is_whole = False

    def on_headers_finished(self) -> None:
        _, options = parse_options_header(self._current_part.content_disposition)
        if b"filename" not in options and (name := self._file_names.get(options.get(b"name", b""))):
            self._current_part.content_disposition = (
                f'form-data; name="{name}"; filename=""'.encode()
            )
        super().on_headers_finished()

    def on_end(self) -> None:
        self._is_whole = True

    async def parse(self) -> FormData:
        form = await super().parse()
        if not self._is_whole:
            raise MultiPartException("The body ends before its closing boundary.")
        return form


def has_body(request: Request) -> bool:
    headers = request.headers
    return int(headers.get("content-length", 0)) > 0 or "transfer-encoding" in headers


async def read_form(request: Request, fields: Fields) -> FormData:
    if not has_body(request):
        return FormData()
    try:
        match _media_type(request):
            case b"multipart/form-data":
                form = await _Multipart(request, fields.files).parse()
            case b"application/x-www-form-urlencoded":
                form = await _read_urlencoded(request, fields)
            case _:
                raise invalid(f"The Content-Type is not a form's. {_remedy(fields)}")
    except MultiPartException as error:
        raise HTTPException(400, f"{error.message} {_remedy(fields)}") from None
    fields.check(form)
    for name, value in form.multi_items():
        if name in fields.files and await _is_text(value):
            raise invalid(f"`{name}`: holds text, not a file's bytes. {_remedy(fields)}")
    return form


async def read_json(request: Request) -> None:
    if await request.body() and not _media_type(request).endswith(b"json"):
        raise invalid("Send JSON, with `Content-Type: application/json` (with curl, --json).")


async def read_nothing(request: Request) -> None:
    if (await request.body()).strip() not in EMPTY_BODIES:
        raise invalid("This route takes no body. See /docs for its path and parameters.")


async def _read_urlencoded(request: Request, fields: Fields) -> FormData:
    """Clients label any body so by default, but it is right only for a form without files."""
    mislabelled = invalid(f"The body is not URL-encoded, as it is labelled. {_remedy(fields)}")
    parser = FormParser(
        request.headers, request.stream(), max_fields=MAX_PARTS, max_part_size=MAX_FIELD_BYTES
    )
    try:
        form = await parser.parse()
    except MultiPartException:
        raise mislabelled from None
    if not all(map(PLAIN_NAME.fullmatch, form)):
        raise mislabelled
    if any(form.get(name) for name in fields.files):
        raise invalid(f"A URL-encoded body cannot hold a file. {_remedy(fields)}")
    return form


async def _is_text(value: UploadFile | str) -> bool:
    """As when a file's path is sent in place of its content."""
    if isinstance(value, str) or value.filename or not 0 < (value.size or 0) <= LONGEST_PATH:
        return False
    content = await value.read()
    await value.seek(0)
    return content.decode(errors="surrogateescape").isprintable()


def _media_type(request: Request) -> bytes:
    return parse_options_header(request.headers.get("content-type"))[0].lower()


def _remedy(fields: Fields) -> str:
    example = " ".join(f"-F {name}=@FILE" for name in sorted(fields.files))
    return (
        f"Send a multipart form (with curl, {example}), and let your HTTP client set the "
        "Content-Type: `multipart/form-data` with its boundary."
    )
