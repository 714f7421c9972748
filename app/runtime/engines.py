"""The engine in force: the models, with the calibration and noises stored in the database."""

import logging
import threading
from functools import cached_property

from app.settings import Settings
from app.storage import site_models
from app.storage.database import Database
from core.calibration.calibration import Calibration
from core.units import Arrays
from core.verification.engine import Engine, shipped_calibration
from core.verification.methods import AUTO
from core.verification.models import Models

log = logging.getLogger(__name__)

STALE_CALIBRATION = (
    "This site's calibration, and the labelled attempts behind it, are of other models, so the "
    "shipped calibration is in use. Refit with `sayso calibrate CORPUS`, or label new attempts and "
    "run `sayso calibrate`. To keep the shipped one, run `sayso calibrate --reset`."
)


class Engines:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._lock = threading.Lock()
        self._revision: frozenset[str] | None = None
        self._current: Engine | None = None
        self.warnings: list[str] = []  # what an admin should know about the engine in force

    @cached_property
    def models(self) -> Models:
        """Read once: files that change on disk take effect at the next start."""
        return Models(self._settings.models, encoder=self._settings.encoder)

    @property
    def current(self) -> Engine:
        """Take it once for a piece of work, which then never mixes two versions."""
        return self._current or self._load()

    def knowing(self, *noises: str | None) -> Engine:
        """The current engine, after a look for any of `noises` that another worker just added."""
        if set(noises) <= {None, AUTO, *self.current.noise_names}:
            return self.current
        return self._load()

    def refresh(self) -> None:
        if self._current:
            self._load()

    def with_calibration(self, own: Calibration | None, noises: Arrays | None = None) -> Engine:
        """A method that the site's own calibration lacks keeps its shipped threshold."""
        if own and (shipped := shipped_calibration(self.models)):
            own = own.with_pairs(shipped.pairs | own.pairs)
        rate = self._settings.false_accept_rate
        return Engine(self.models, own, false_accept_rate=rate, site_noises=noises)

    def _load(self) -> Engine:
        with self._lock:
            models = self.models
            with self._database.read() as connection:
                revision = site_models.revision(connection)
                if self._current and revision == self._revision:
                    return self._current
                stored = site_models.calibrations_by_models(connection)
                noises = site_models.noise_dictionaries(connection)
            own = (
                Calibration.model_validate_json(stored[models.id]) if models.id in stored else None
            )
            self._current, self._revision = self.with_calibration(own, noises), revision
            self.warnings = [STALE_CALIBRATION] if stored and not own else []
            for warning in self.warnings:
                log.warning(warning)
            return self._current
