"""The live error rates as CSV: a row for the whole, and one for each group of each breakdown."""

import csv
import io

from app.schemas.live_eer import LiveEer
from core.evaluation.live import Figures
from core.evaluation.reports.tables import inert

_FIGURES = ("genuine", "impostor", "speakers", "false_accept_rate", "false_reject_rate", "eer")
_GROUPS = (
    *("period", "min_snr", "max_snr", "min_bandwidth_hz", "max_bandwidth_hz"),
    *("phrase_id", "key_id", "setting", "model_version"),
)
_COLUMNS = ("by", *_GROUPS, "enhancer", "scorer", *_FIGURES, "eer_low", "eer_high")


def to_csv(report: LiveEer) -> str:
    groups: list[tuple[str, Figures]] = [("all", report)]
    for name, breakdown in report:
        if name.startswith("by_"):
            groups += [(name.removeprefix("by_"), group) for group in breakdown]
    common = report.model_dump(include={"enhancer", "scorer", "model_version"})
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for by, group in groups:
        low, high = group.eer_interval or (None, None)
        cells = (
            common | group.model_dump(mode="json") | {"by": by, "eer_low": low, "eer_high": high}
        )
        writer.writerow(inert(cells.get(name)) for name in _COLUMNS)
    return text.getvalue()
