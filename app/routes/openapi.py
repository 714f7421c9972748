"""The schema that clients are generated from, and the page that shows it."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse

from app.routes.guard import SECURITY_SCHEME
from app.routes.problems import Problem

type Json = dict[str, Any]

REFERENCE = "#/components/schemas/"
BYTES = "application/octet-stream"
BINARY = {"type": "string", "format": "binary"}
RETRY_AFTER = {"description": "Seconds to wait.", "schema": {"type": "integer"}}


def add_docs(app: FastAPI) -> None:
    """Every address is relative, so that all of it works under a proxy's path prefix."""
    generate = app.openapi
    app.openapi = cache(lambda: _completed(generate()))  # type: ignore[method-assign]

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return get_swagger_ui_html(
            title=app.title,
            openapi_url="openapi.json",
            swagger_js_url="static-offline-docs/swagger-ui-bundle.js",
            swagger_css_url="static-offline-docs/swagger-ui.css",
            swagger_favicon_url="console/files/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )


def _completed(schema: Json) -> Json:
    """Adds what FastAPI cannot see, and rewrites what generators would misread."""
    schema["servers"] = [{"url": "."}]
    components = schema["components"]
    components["securitySchemes"] = {SECURITY_SCHEME: {"type": "http", "scheme": "bearer"}}
    problem = Problem.model_json_schema(ref_template=REFERENCE + "{model}")
    components["schemas"] |= problem.pop("$defs", {}) | {"Problem": problem}
    for operation in (each for path in schema["paths"].values() for each in path.values()):
        for parameter in operation.get("parameters", []):
            _forbid_null(parameter["schema"])
        if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
            model = components["schemas"][form["schema"]["$ref"].removeprefix(REFERENCE)]
            for field in model["properties"].values():
                _forbid_null(field)
                _mark_file(field.get("items", field))
        for status, response in operation["responses"].items():
            if status in ("429", "503"):
                response["headers"] = {"Retry-After": RETRY_AFTER}
            _describe_download(response.get("content", {}))
    lists = [name for name, each in components["schemas"].items() if each.get("type") == "array"]
    _inline(schema, {REFERENCE + name: components["schemas"].pop(name) for name in lists})
    return schema


def _inline(node: object, schemas: Json) -> None:
    """Pydantic names a generic alias of a list after its Python source, which suits no client."""
    if isinstance(node, dict):
        if node.get("$ref") in schemas:
            node |= schemas[node.pop("$ref")] | node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            _inline(child, schemas)


def _forbid_null(field: Json) -> None:
    """A form, a query or a header has no null: a generated client would send "None"."""
    choices = [choice for choice in field.pop("anyOf", []) if choice != {"type": "null"}]
    if choices:
        field |= choices[0] if len(choices) == 1 else {"anyOf": choices}


def _mark_file(field: Json) -> None:
    """Generators know a file by OpenAPI 3.0's `format`, and not by `contentMediaType`."""
    if "contentMediaType" in field:
        field |= BINARY


def _describe_download(content: Json) -> None:
    """Generators drop a reply whose media type they do not know."""
    if content and not any(kind.endswith("json") or kind.startswith("text/") for kind in content):
        content |= {kind: {"schema": BINARY} for kind in (*content, BYTES)}
