"""Metrics for a spreadsheet: a row for each run and category, each with its conditions."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

from mkb.runs.metrics import Metrics, Report


def render_csv(reports: Sequence[Report]) -> str:
    ks = sorted({k for report in reports for k in report.pass_at_k}, key=int)
    rows = [
        _row(report, scope, metrics, ks)
        for report in reports
        for scope, metrics in [("overall", report), *report.categories.items()]
    ]
    return as_csv(list(rows[0]), rows)


def as_csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    output = io.StringIO()
    writer = csv.DictWriter(output, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return output.getvalue()


def _row(report: Report, scope: str, metrics: Metrics, ks: Sequence[str]) -> dict[str, object]:
    return {
        "run": report.run,
        "solver": report.settings.solver,
        "model": report.settings.model,
        "category": scope,
        "tasks": metrics.tasks,
        "csr": metrics.csr,
        "fcr": metrics.fcr,
        **{f"fast_{p}": share for p, share in metrics.fast_p.items()},
        "geomean_speedup": metrics.geomean_speedup,
        **{f"pass@{k}": metrics.pass_at_k.get(k) for k in ks},
        "no_baseline": metrics.no_baseline,
        "incomplete": metrics.incomplete,
        "cut_off": report.usage.cut_off if metrics is report else None,
        "catalog_version": report.catalog_version,
        **report.conditions.model_dump(),
        "filtered": report.usage.filtered if metrics is report else None,
        "suite": report.suite,
        "share_of_limit": metrics.share_of_limit,
    }


def _inert(value: object) -> object:
    """Returns the value, with a quote before text that begins like a formula, which a spreadsheet would run."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
