"""How often the service has erred, by the labels that admins gave its attempts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from sqlalchemy import RowMapping

from app.runtime.context import Context
from app.schemas.live_eer import ALL_VERSIONS, EerQuery, LiveEer, Period
from app.storage import labelled
from core.calibration.evidence import Evidence
from core.evaluation import measuring
from core.evaluation.live import MIN_SPEAKERS, Figures, Labelled
from core.evaluation.reports.report import Stricter
from core.features.bandwidth import Band
from core.units import Mask
from core.verification.decision import stricter_rates, strictest_rate
from core.verification.engine import Engine
from core.verification.methods import Method

MAX_OF_EACH = 5000
MAX_GROUPS = 20  # of phrases, keys, rates or versions: each group is resampled for its interval
SNR_EDGES = (None, 5.0, 10.0, 20.0, None)
BANDWIDTH_EDGES = (None, float(Band.MEDIUM), float(Band.WIDE), None)

type Group = dict[str, Any]  # its figures, and the fields that name it


def live_eer(context: Context, query: EerQuery) -> LiveEer:
    engine = context.engines.current
    enhancer, scorer = context.settings.methods[0]
    method = Method(query.enhancer or enhancer, query.scorer or scorer)
    version = query.model_version or engine.model_version
    selection = _selection(query, method, version)
    with context.database.read(patient=True) as connection:
        attempts, with_label = labelled.count(connection, selection)
        rows = [
            row
            for label in ("genuine", "impostor")
            for row in labelled.newest(connection, selection, label, MAX_OF_EACH)
        ]
    pooled = version == ALL_VERSIONS
    trials = _as_trials(rows, pooled=pooled)
    groups = _Groups(rows, trials)
    scores = trials.score[trials.genuine], trials.score[~trials.genuine]
    in_force = version == engine.model_version and method.pair in engine.calibration.pairs
    zone = ZoneInfo(query.time_zone)
    periods = [_first_day(row["created_at"].astimezone(zone).date(), query.period) for row in rows]
    breakdowns = {
        "by_period": groups.by_value("period", periods, sorted(set(periods))),
        "by_snr": list(groups.by_range("snr", "snr_db", SNR_EDGES)),
        "by_bandwidth": list(groups.by_range("bandwidth_hz", "bandwidth_hz", BANDWIDTH_EDGES)),
        "by_phrase": groups.by_column("phrase_id", "phrase_id"),
        "by_key": groups.by_column("key_id", "api_key_id"),
        "by_rate": groups.by_column("setting", "false_accept_rate"),
        "by_model_version": groups.by_column("model_version", "model_version"),
    }
    notes = _notes(groups.whole, attempts, with_label)
    if pooled:
        notes.append(
            "Versions score on different scales, so each score less its threshold is used."
        )
    if groups.some_left_out:
        notes.append(
            f"Only the {MAX_GROUPS} largest groups are listed. A filter reaches any other."
        )
    return LiveEer(
        **groups.whole.model_dump(),
        **breakdowns,
        enhancer=method.enhancer,
        scorer=method.scorer,
        model_version=version,
        attempts=attempts,
        labelled_share=with_label / attempts if attempts else None,
        det=None if groups.whole.eer is None else measuring.det(*scores),
        stricter=_stricter(engine, method, rows, trials) if rows and in_force else [],
        notes=notes,
    )


def _selection(query: EerQuery, method: Method, version: str) -> labelled.Selection:
    values = {
        "enhancer": method.enhancer,
        "scorer": method.scorer,
        "model_version": None if version == ALL_VERSIONS else version,
        "api_key_id": query.key_id,
        **query.model_dump(
            include={"noise", "phrase_id", "false_accept_rate", "narrowband", "since", "until"}
        ),
    }
    ranges = {
        "snr_db": (query.min_snr, query.max_snr),
        "bandwidth_hz": (query.min_bandwidth_hz, query.max_bandwidth_hz),
    }
    return labelled.selection(ranges, **{k: v for k, v in values.items() if v is not None})


def _as_trials(rows: Sequence[RowMapping], *, pooled: bool) -> Labelled:
    def score(row: RowMapping) -> float:
        if row["decision"] == "inconclusive":
            return -np.inf
        return float(row["score"] - row["threshold"] if pooled else row["score"])

    return Labelled(
        genuine=np.array([row["label"] == "genuine" for row in rows], bool),
        claimed=np.unique([row["speaker_id"] or "" for row in rows], return_inverse=True)[1],
        score=np.array([*map(score, rows)], float),
        accepted=np.array([row["decision"] == "accept" for row in rows], bool),
    )


def _stricter(
    engine: Engine, method: Method, rows: Sequence[RowMapping], trials: Labelled
) -> list[Stricter]:
    policy = engine.policy(method)
    strictest = np.full(len(rows), np.inf)
    for index, row in enumerate(rows):
        # What was refused at a stricter rate than the setting may pass at the setting.
        if trials.accepted[index] or row["false_accept_rate"] < policy.false_accept_rate:
            strictest[index] = strictest_rate(Evidence.model_validate(row["evidence"]), policy)
    return measuring.stricter(stricter_rates(policy), strictest, trials.genuine, ~trials.genuine)


class _Groups:
    """The figures of the labelled attempts, and of their parts."""

    def __init__(self, rows: Sequence[RowMapping], trials: Labelled) -> None:
        self._rows, self._trials = rows, trials
        self.whole = trials.figures(np.full(len(rows), True))
        self.some_left_out = False

    def _figures(self, among: Mask) -> Group:
        return (self.whole if among.all() else self._trials.figures(among)).model_dump()

    def by_value(
        self, name: str, values: Sequence[object], wanted: Sequence[object]
    ) -> list[Group]:
        of_rows = np.array(values, object)
        return [{name: value, **self._figures(of_rows == value)} for value in wanted]

    def by_column(self, name: str, column: str) -> list[Group]:
        """The largest first."""
        values = [row[column] for row in self._rows]
        sizes = Counter(values)
        self.some_left_out |= len(sizes) > MAX_GROUPS
        return self.by_value(name, values, [value for value, _ in sizes.most_common(MAX_GROUPS)])

    def by_range(self, name: str, column: str, edges: Sequence[float | None]) -> Iterator[Group]:
        values = np.array([row[column] for row in self._rows], float)  # NaN where not measured
        for low, high in pairwise(edges):
            if (among := (values >= (low or -np.inf)) & (values < (high or np.inf))).any():
                yield {f"min_{name}": low, f"max_{name}": high, **self._figures(among)}


def _first_day(day: date, period: Period) -> date:
    return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[period])


def _notes(figures: Figures, attempts: int, with_label: int) -> list[str]:
    notes = []
    if 0 < with_label < attempts:
        notes.append(
            f"Only {with_label:,} of {attempts:,} attempts have a label. If the doubtful ones "
            "were chosen for labelling, these rates are higher than the true ones."
        )
    if MAX_OF_EACH in (figures.genuine, figures.impostor):
        notes.append(f"The newest {MAX_OF_EACH:,} of each label were used. `until` reaches more.")
    if figures.eer is not None and figures.speakers < MIN_SPEAKERS:
        notes.append(
            f"With fewer than {MIN_SPEAKERS} speakers, the interval holds for these people "
            "only: it comes from resampling their attempts."
        )
    return notes
