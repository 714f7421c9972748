"""The browser console: one page, and ES modules that call the API as any other client does."""

import html
import json
from importlib import import_module
from pathlib import Path
from string import Template
from typing import get_args

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from app.schemas.audit import Action
from app.schemas.keys import Scope
from core.evaluation.plan import CHANNELS
from core.verification.methods import ENHANCERS, SCORERS

FOLDER = Path(__file__).parent
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "frame-src 'self'",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
)
HEADERS = {"Content-Security-Policy": "; ".join(POLICY), "Referrer-Policy": "no-referrer"}


def _summary_of(enhancer: str) -> str:
    return (import_module(f"core.enhancement.{enhancer}").__doc__ or "").partition("\n")[0]


def add_console(app: FastAPI) -> None:
    names = json.dumps(
        {
            "enhancers": {name: _summary_of(name) for name in ENHANCERS},
            "scorers": SCORERS,
            "channels": CHANNELS,
            "scopes": get_args(Scope),
            "actions": get_args(Action),
        }
    )
    page = Template((FOLDER / "index.html").read_text("utf-8")).substitute(names=html.escape(names))

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def console() -> HTMLResponse:
        return HTMLResponse(page, headers=HEADERS)

    app.mount("/console/files", StaticFiles(directory=FOLDER / "files"))
