"""The engine in force: the models, with the calibration and noises stored in the database."""

import threading
from functools import cached_property

from app.settings import Settings
from app.storage import site_models
from app.storage.database import Database
from core.verification.engine import Engine, models_id


class Engines:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._lock = threading.Lock()
        self._revision: frozenset[str] | None = None
        self._calibration: str | None = None
        self._bundled_noises_only: Engine | None = None
        self._current: Engine | None = None

    @cached_property
    def models_id(self) -> str:
        return models_id(self._settings.models, self._settings.encoder)

    @property
    def current(self) -> Engine:
        """Take it once for a piece of work, which then never mixes two versions."""
        return self._current or self._load()

    def knowing(self, *noises: str | None) -> Engine:
        """The current engine, after a look for any of `noises` that another worker just added."""
        if set(noises) <= {None, "auto", *self.current.noise_names}:
            return self.current
        return self._load()

    def refresh(self) -> None:
        if self._current:
            self._load()

    def _load(self) -> Engine:
        with self._lock:
            with self._database.read() as connection:
                revision = site_models.revision(connection)
                if self._current and revision == self._revision:
                    return self._current
                # Naming the models reads their files, which a plain start can skip.
                stored = site_models.calibration(connection, self.models_id) if revision else None
                noises = site_models.noise_dictionaries(connection)
            self._current = self._calibrated(stored).with_noises(noises)
            self._revision = revision
            return self._current

    def _calibrated(self, calibration: str | None) -> Engine:
        engine = self._bundled_noises_only
        if engine and calibration:
            engine = engine.with_calibration(calibration)
        elif engine is None or self._calibration:  # the start, or a restore took a calibration away
            engine = Engine(
                self._settings.models,
                encoder=self._settings.encoder,
                false_accept_rate=self._settings.false_accept_rate,
                calibration=calibration,
            )
        self._bundled_noises_only, self._calibration = engine, calibration
        return engine
