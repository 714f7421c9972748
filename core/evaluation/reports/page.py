"""A report as one HTML page, which runs no script and loads nothing."""

from functools import cache
from itertools import cycle

import jinja2

from core.evaluation.reports import charts, tables
from core.evaluation.reports.report import BASELINE, Report, grouped, widest

# Okabe and Ito's, which stay apart for readers who are colour-blind, and a violet.
COLOURS = ("#0072b2", "#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#7a5195")


def to_html(report: Report) -> str:
    shown = widest(report.results)
    scorers = [
        {
            "name": scorer,
            "enhancers": list(grouped(own, lambda result: result.enhancer)),
            "by_snr": charts.snr_charts(own),
            "det": charts.det_charts(own),
        }
        for scorer, own in grouped(shown, lambda result: result.scorer).items()
    ]
    methods = [
        {
            "table": tables.result_table(tables.method_label(method), own),
            "scores": charts.score_charts(own),
        }
        for method, own in grouped(report.results, lambda result: result.method).items()
    ]
    return _template().render(
        report=report,
        baseline=BASELINE,
        colours=zip(grouped(shown, lambda result: result.enhancer), cycle(COLOURS)),
        summary=tables.summary_table(report),
        gains=tables.gain_table(report),
        stricter=tables.stricter_table(report),
        scorers=scorers,
        methods=methods,
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("core.evaluation.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
