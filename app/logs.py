"""One JSON object a line on standard error, with the id of the request being served."""

import logging
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

request_id: ContextVar[str] = ContextVar("request_id", default="")


def _add_request_id(record: logging.LogRecord) -> bool:
    if request_id.get():
        record.request_id = request_id.get()
    vars(record).pop("color_message", None)  # uvicorn's copy of the message, with terminal codes
    return True


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_request_id)
    handler.setFormatter(
        JsonFormatter(
            ["levelname", "name", "process", "message"],
            rename_fields={"levelname": "level", "name": "logger"},
            timestamp="time",
        )
    )
    # Libraries stay at warnings: at lower levels some log the data that passes through them.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    logging.getLogger("app").setLevel(level.upper())
    logging.captureWarnings(True)
