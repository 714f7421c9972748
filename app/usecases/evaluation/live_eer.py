"""How often the service has erred, by the labels that admins gave its attempts."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat
from sqlalchemy import RowMapping

from app.runtime.context import Context
from app.schemas.fields import Identifier, Moment, Text
from app.storage import labelled
from core.calibration.evidence import Evidence
from core.evaluation import measuring
from core.evaluation.live import MIN_SPEAKERS, Figures, Labelled
from core.evaluation.reports.report import Det, Figure, Stricter
from core.verification.decision import stricter_rates, strictest_rate
from core.verification.engine import Engine
from core.verification.methods import Enhancer, Method, Scorer

MAX_OF_EACH = 5000
SNR_EDGES = (None, 5.0, 10.0, 20.0, None)

Period = Literal["day", "week", "month"]


class EerQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    enhancer: Enhancer | None = Field(default=None, description="Default: that of /verify.")
    scorer: Scorer | None = Field(default=None, description="Default: that of /verify.")
    model_version: Text | None = Field(default=None, description="Default: the one in force.")
    noise: Identifier | None = Field(default=None, description="Only attempts that named it.")
    since: Moment | None = None
    until: Moment | None = Field(default=None, description="Not included.")
    min_snr: FiniteFloat | None = None
    max_snr: FiniteFloat | None = Field(default=None, description="Not included.")
    period: Period = "month"


class PeriodFigures(Figures):
    period: date = Field(description="Its first day, in UTC.")


class SnrFigures(Figures):
    min_snr: float | None
    max_snr: float | None


class LiveEer(Figures):
    enhancer: Enhancer
    scorer: Scorer
    model_version: str
    attempts: int = Field(description="Labelled or not, without replays.")
    labelled_share: Figure | None
    det: Det | None
    stricter: list[Stricter] = Field(description="Only for the model version in force.")
    by_period: list[PeriodFigures]
    by_snr: list[SnrFigures]
    notes: list[str]


def live_eer(context: Context, query: EerQuery) -> LiveEer:
    engine = context.engines.current
    enhancer, scorer = context.settings.methods[0]
    method = Method(query.enhancer or enhancer, query.scorer or scorer)
    version = query.model_version or engine.model_version
    filters = query.model_dump(exclude={"enhancer", "scorer", "model_version", "period"})
    selection = labelled.Selection(method.enhancer, method.scorer, version, **filters)
    with context.database.snapshot() as connection:
        attempts, with_label = labelled.count(connection, selection)
        rows = [
            row
            for label in ("genuine", "impostor")
            for row in labelled.newest(connection, selection, label, MAX_OF_EACH)
        ]
    trials = _as_trials(rows)
    figures = trials.figures(np.full(len(rows), True))
    scores = trials.score[trials.genuine], trials.score[~trials.genuine]
    in_force = bool(rows) and version == engine.model_version
    return LiveEer(
        **figures.model_dump(),
        enhancer=method.enhancer,
        scorer=method.scorer,
        model_version=version,
        attempts=attempts,
        labelled_share=with_label / attempts if attempts else None,
        det=None if figures.eer is None else measuring.det(*scores),
        stricter=_stricter(engine, method, rows, trials) if in_force else [],
        by_period=_by_period(rows, trials, query.period),
        by_snr=_by_snr(rows, trials),
        notes=_notes(figures, attempts, with_label),
    )


def _as_trials(rows: Sequence[RowMapping]) -> Labelled:
    scores = [-np.inf if row["decision"] == "inconclusive" else row["score"] for row in rows]
    return Labelled(
        genuine=np.array([row["label"] == "genuine" for row in rows], bool),
        claimed=np.unique([row["speaker_id"] or "" for row in rows], return_inverse=True)[1],
        score=np.array(scores, float),
        accepted=np.array([row["decision"] == "accept" for row in rows], bool),
    )


def _stricter(
    engine: Engine, method: Method, rows: Sequence[RowMapping], trials: Labelled
) -> list[Stricter]:
    policy, strictest = engine.policy(method), np.full(len(rows), np.inf)
    for index in np.flatnonzero(trials.accepted).tolist():
        strictest[index] = strictest_rate(Evidence.model_validate(rows[index]["evidence"]), policy)
    return measuring.stricter(stricter_rates(policy), strictest, trials.genuine, ~trials.genuine)


def _by_period(rows: Sequence[RowMapping], trials: Labelled, period: Period) -> list[PeriodFigures]:
    starts = np.array([_first_day(row["created_at"].date(), period).toordinal() for row in rows])
    return [
        PeriodFigures(period=date.fromordinal(day), **trials.figures(starts == day).model_dump())
        for day in np.unique(starts)
    ]


def _first_day(day: date, period: Period) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[period])


def _by_snr(rows: Sequence[RowMapping], trials: Labelled) -> list[SnrFigures]:
    snrs = np.array([row["snr_db"] for row in rows], float)  # NaN where there was no speech
    bands = {
        (low, high): (snrs >= (low or -np.inf)) & (snrs < (high or np.inf))
        for low, high in pairwise(SNR_EDGES)
    }
    return [
        SnrFigures(min_snr=low, max_snr=high, **trials.figures(among).model_dump())
        for (low, high), among in bands.items()
        if among.any()
    ]


def _notes(figures: Figures, attempts: int, with_label: int) -> list[str]:
    notes = []
    if 0 < with_label < attempts:
        notes.append(
            f"Only {with_label:,} of {attempts:,} attempts have a label. If the doubtful ones "
            "were chosen for labelling, these rates are higher than the true ones."
        )
    if figures.genuine + figures.impostor < with_label:
        notes.append(f"The newest {MAX_OF_EACH:,} of each label were used. `until` reaches more.")
    if figures.eer is not None and figures.speakers < MIN_SPEAKERS:
        notes.append(
            f"With fewer than {MIN_SPEAKERS} speakers, the interval holds for these people "
            "only: it comes from resampling their attempts."
        )
    return notes
