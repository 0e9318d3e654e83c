"""The tables and notes that the terminal and the report's page both show."""

import jinja2

from mkb.optimize.outcome import ModelOutcome, SpotOutcome
from mkb.reports import text
from mkb.reports.html import environment
from mkb.reports.tables import Table, error_title

PAGE, DATA = "report.html", "report.json"

_MOST_SPOTS = 15


def tables(outcome: ModelOutcome) -> dict[str, Table]:
    estimated = outcome.conditions.estimated
    titled = {
        f"Where stock MNN's {'instructions go' if estimated else 'time goes'}": _profile(outcome),
        f"Kernels for the hot spots, each {'estimated' if estimated else 'timed'} on one node": _attempts(outcome),
        "Stock MNN with other settings": _settings(outcome),
    }
    return {title: table for title, table in titled.items() if table.rows}


def notes(outcome: ModelOutcome) -> list[str]:
    busy = "The device was busy with other work, so do not rely on these times." if outcome.noisy else None
    passed_over = (
        f"The library's kernel did better on {each.task} than yours: {text.shortened(each.passed_over.message, 200)}"
        for each in outcome.attempts
        if each.passed_over
    )
    lines = [outcome.message, busy, _on_outputs(outcome), _on_unused(outcome), *passed_over, *outcome.advice]
    lines += [text.ON_ESTIMATES] * outcome.conditions.estimated
    return list(filter(None, lines))


def report_files(outcome: ModelOutcome) -> dict[str, bytes]:
    template = environment(jinja2.PackageLoader("mkb.optimize")).get_template("optimized.html.j2")
    page = template.render(outcome=outcome, tables=tables(outcome), notes=notes(outcome))
    return {PAGE: page.encode(), DATA: outcome.model_dump_json(indent=1).encode()}


def _profile(outcome: ModelOutcome) -> Table:
    shown, rest = outcome.profile[:_MOST_SPOTS], outcome.profile[_MOST_SPOTS:]
    rows = [
        (
            text.shortened(spot.operators, 40),
            text.shortened(spot.shapes or ", ".join(spot.nodes), 60),
            str(len(spot.nodes)),
            *(_profiled(outcome, cost) for cost in (spot.cost, spot.copying_cost)),
            text.percent(spot.share),
        )
        for spot in shown
    ]
    if rest:
        costs = sum(spot.cost for spot in rest), sum(spot.copying_cost for spot in rest)
        places, share = sum(len(spot.nodes) for spot in rest), sum(spot.share for spot in rest)
        rows.append(("the rest", "", str(places), *(_profiled(outcome, cost) for cost in costs), text.percent(share)))
    which = "name" if outcome.status == "needs_onnx" else "shapes"
    amounts = ("instructions", "of them, copying") if outcome.conditions.estimated else ("time", "of it, copying")
    return Table(("operators", which, "places", *amounts, "share"), rows, range(2, 6))


def _profiled(outcome: ModelOutcome, cost: float | None) -> str:
    """Formats a figure in the profile's unit, which on a simulated core is the instruction."""
    if not cost:
        return text.MISSING
    return f"{cost:,.0f}" if outcome.conditions.estimated else text.duration(cost)


def _attempts(outcome: ModelOutcome) -> Table:
    def row(attempt: SpotOutcome) -> tuple[str, ...]:
        evaluation = attempt.evaluation
        return (
            text.shortened(attempt.spot.operators, 40),
            text.shortened(attempt.spot.shapes, 60),
            attempt.solver or text.MISSING,
            _profiled(outcome, evaluation.kernel_us or evaluation.kernel_instructions if evaluation else None),
            _profiled(outcome, attempt.spot.cost / len(attempt.spot.nodes)),
            text.speedup(evaluation.speedup if evaluation else None),
            text.errors(evaluation.error_share, evaluation.baseline_error_share) if evaluation else text.MISSING,
            f"{attempt.fate}: {attempt.reason}" if attempt.fate in ("dropped", "incorrect") else attempt.reason,
        )

    figures = (
        ("kernel's instructions", "MNN's in the model", "estimated speedup over MNN alone")
        if outcome.conditions.estimated
        else ("kernel", "MNN in the model", "over MNN alone")
    )
    header = ("operators", "shapes", "from", *figures, error_title("MNN"), "outcome")
    return Table(header, list(map(row, outcome.attempts)), range(3, 7))


def _settings(outcome: ModelOutcome) -> Table:
    rows = [
        (
            str(setting.threads),
            setting.precision,
            text.cost(setting.us, setting.cycles),
            text.speedup(setting.speedup),
            setting.problem or (text.MISSING if setting.error is None else f"{setting.error:.1e}"),
        )
        for setting in outcome.settings
    ]
    figures = ("estimated cost", "estimated speedup") if outcome.conditions.estimated else ("time", "speedup")
    return Table(("threads", "precision", *figures, "error"), rows, (0, 2, 3, 4))


def _on_unused(outcome: ModelOutcome) -> str | None:
    if not outcome.unused_kernels:
        return None
    names = ", ".join(dict.fromkeys(each.operator for each in outcome.attempts if each.operator)) or "there are none"
    return f"Not tried: {', '.join(outcome.unused_kernels)}. Name a kernel after a hot spot's operator: {names}."


def _on_outputs(outcome: ModelOutcome) -> str | None:
    if outcome.error_before is None:
        return None
    made_up = ", ".join(outcome.made_up_inputs)
    inputs = f"With made-up values for {made_up} (give real ones with --inputs)" if made_up else "On your inputs"
    verb = "match" if outcome.outputs_match else "DO NOT match"
    if outcome.error_after is None:
        found = f"stock MNN's outputs {verb} ONNX Runtime's: the error is {outcome.error_before:.1e}"
    else:
        errors = f"{outcome.error_after:.1e}, against stock MNN's {outcome.error_before:.1e}"
        found = f"the tuned model's outputs {verb} ONNX Runtime's: the error is {errors}"
    return f"{inputs}, {found}, and {outcome.error_allowed:.1e} is allowed."
