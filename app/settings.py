"""The settings, read from SAYSO_* environment variables."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.errors import SaysoError
from core.verification.methods import ENHANCERS, SCORERS, Enhancer, Scorer

MIN_ENCRYPTION_KEY_LENGTH = 32
MAX_TAKES = 10
# The client commands' and the tests' variables, and one whose effect is now always on.
NOT_SETTINGS = re.compile(r"SAYSO_(URL|KEY|TEST_\w+|FLUSH_ATTEMPTS)=")
# What Kubernetes sets for a service named `sayso` or `sayso-...`.
SERVICE_LINK = re.compile(r"\w+_(SERVICE_(HOST|PORT)\w*=|PORT_\d+_\w+=|PORT=(tcp|udp|sctp)://)")

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Days = Annotated[float, Field(ge=0, le=36_500)]
EncryptionKey = Annotated[SecretStr, Field(min_length=MIN_ENCRYPTION_KEY_LENGTH)]


def default_data_dir() -> Path:
    return user_data_path("sayso", appauthor=False)


def matching_methods(patterns: str) -> list[tuple[Enhancer, Scorer]]:
    """The pairs that a list such as "nnsc:fusion,*:ivector" names, in its order."""
    pairs = list(product(ENHANCERS, SCORERS))
    matches = []
    for pattern in "".join(patterns.split()).split(","):
        found = [pair for pair in pairs if pattern == "all" or fnmatchcase(":".join(pair), pattern)]
        if not found:
            raise ValueError(f"'{pattern}' names no method; write pairs like nnsc:fusion,*:ivector")
        matches += found
    return list(dict.fromkeys(matches))


class Settings(BaseSettings):
    """Each is described in docs/deployment.md."""

    model_config = SettingsConfigDict(
        env_prefix="SAYSO_", env_ignore_empty=True, str_strip_whitespace=True, frozen=True
    )

    data_dir: Folder = Field(default_factory=default_data_dir)
    database_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    encryption_key: EncryptionKey | None = None
    new_encryption_key: EncryptionKey | None = None

    models: Folder | None = None
    encoder: str | None = None
    false_accept_rate: float = Field(default=0.001, gt=0, lt=1)
    allowed_methods: str = "all"

    min_takes: int = Field(default=3, ge=1, le=MAX_TAKES)
    lockout_failures: int = Field(default=5, ge=0)
    replay_check: bool = True
    idempotency_seconds: float = Field(default=120, gt=0, le=3600)

    attempt_retention_days: Days = 365
    audit_retention_days: Days = 730
    speaker_retention_days: Days = 0

    run_jobs: bool = True
    threads: int = Field(default=2, ge=1, le=32)
    queue_size: int = Field(default=32, ge=0)
    upload_seconds: float = Field(default=30, gt=0)
    cached_voiceprints: int = Field(default=100, ge=1, le=10_000)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("allowed_methods")
    @classmethod
    def _names_methods(cls, patterns: str) -> str:
        matching_methods(patterns)
        return patterns

    @cached_property
    def methods(self) -> list[tuple[Enhancer, Scorer]]:
        """The pairs that /verify may use; the first that fits a request is its default."""
        return matching_methods(self.allowed_methods)

    @property
    def database_file(self) -> Path:
        """Used unless `database_url` is set."""
        return self.data_dir / "sayso.db"

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    @property
    def served_url_file(self) -> Path:
        """Where `sayso serve` last listened."""
        return self.data_dir / "served.url"

    @property
    def encryption_key_file(self) -> Path:
        return self.data_dir / "encryption.key"


def _misspelt_settings() -> Iterator[str]:
    """Each would leave a default in force without a word."""
    for variable, value in os.environ.items():
        name, line = variable.lower().removeprefix("sayso_"), f"{variable.upper()}={value}"
        if not value or not line.startswith("SAYSO_") or name in Settings.model_fields:
            continue
        if NOT_SETTINGS.match(line) or SERVICE_LINK.match(line):
            continue
        if name in ("host", "port", "workers"):
            remedy = f"use `sayso serve --{name}`"
        elif meant := get_close_matches(name, Settings.model_fields, n=1):
            remedy = f"did you mean SAYSO_{meant[0].upper()}?"
        else:
            remedy = "unset it, or see the list in docs/deployment.md"
        yield f"{variable} is not a setting: {remedy}"


def load_settings() -> Settings:
    if misspelt := sorted(_misspelt_settings()):
        raise SaysoError("bad_setting", "; ".join(misspelt))
    try:
        return Settings()
    except ValidationError as error:
        # Pydantic's own message would repeat the value, which may be a key.
        faults = (
            f"SAYSO_{fault['loc'][0]}".upper() + f": {fault['msg']}" for fault in error.errors()
        )
        raise SaysoError("bad_setting", "; ".join(faults)) from None
