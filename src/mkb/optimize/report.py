"""The report's files, and the notes that the terminal and the report's page both show."""

import jinja2

from mkb.judge.evaluation import Evaluation
from mkb.optimize.outcome import ModelOutcome
from mkb.optimize.tables import tables
from mkb.reports import text
from mkb.reports.html import environment
from mkb.reports.search import conclusion

PAGE, DATA = "report.html", "report.json"


def report_files(outcome: ModelOutcome) -> dict[str, bytes]:
    template = environment(jinja2.PackageLoader("mkb.optimize")).get_template("optimized.html.j2")
    page = template.render(outcome=outcome, tables=tables(outcome), notes=notes(outcome))
    return {PAGE: page.encode(), DATA: outcome.model_dump_json(indent=1).encode()}


def notes(outcome: ModelOutcome) -> list[str]:
    busy = outcome.noisy and outcome.status != "inconclusive"
    passed_over = (
        f"The library's kernel did better on {each.task} than yours: {text.shortened(_why(each.passed_over), 200)}"
        for each in outcome.attempts
        if each.passed_over
    )
    lines = [
        outcome.message,
        conclusion(outcome.tuning, estimated=outcome.conditions.estimated) if outcome.tuning else None,
        "The device was busy with other work, so do not rely on these times." if busy else None,
        _on_outputs(outcome),
        _on_the_stock_model(outcome),
        _on_subnormals(outcome),
        _on_made_up_inputs(outcome),
        _on_unused(outcome),
        *passed_over,
        *outcome.advice,
        text.ON_ESTIMATES if outcome.conditions.estimated else None,
    ]
    return list(filter(None, lines))


def _why(evaluation: Evaluation) -> str:
    return f"it is not general: {evaluation.general_problem}" if evaluation.general is False else evaluation.message


def _on_outputs(outcome: ModelOutcome) -> str | None:
    if outcome.error_before is None:
        return None
    stock, verb = f"stock {outcome.conditions.engine_title}'s", "match" if outcome.outputs_match else "DO NOT match"
    inputs = f"On {text.count(len(outcome.checked_on) or 1, 'set')} of inputs"
    cosine = outcome.cosine_before if outcome.error_after is None else outcome.cosine_after
    similar = "" if cosine is None else f" The cosine similarity is {cosine:.6f}."
    if outcome.error_after is None:
        return f"{inputs}, {stock} outputs {verb} ONNX Runtime's: the error is {outcome.error_before:.1e}.{similar}"
    errors = f"{outcome.error_after:.1e}, against {stock} {outcome.error_before:.1e}"
    return (
        f"{inputs}, the tuned model's outputs {verb} ONNX Runtime's: the error is {errors}, "
        f"and {outcome.error_allowed:.1e} is allowed.{similar}"
    )


def _on_the_stock_model(outcome: ModelOutcome) -> str | None:
    if not outcome.first_wrong_node:
        return None
    return (
        f"Stock {outcome.conditions.engine_title} is itself far off. It first goes wrong at {outcome.first_wrong_node}."
    )


def _on_subnormals(outcome: ModelOutcome) -> str | None:
    if not outcome.subnormal_stall:
        return None
    return (
        f"Without flush-to-zero the stock model takes {outcome.subnormal_stall:.2f} times as long, which points to a "
        f"stall on subnormal numbers{', perhaps from the made-up inputs' if outcome.made_up_inputs else ''}. "
        "Both models were timed with flush-to-zero, so the speedup leaves that gain out. Turn it on in your app too."
    )


def _on_made_up_inputs(outcome: ModelOutcome) -> str | None:
    if not outcome.made_up_inputs:
        return None
    return (
        f"The values of {text.shortened(', '.join(outcome.made_up_inputs), 200)} were made up. Speed and accuracy can "
        "depend on them, above all on a mask or a length, so give real ones with --inputs."
    )


def _on_unused(outcome: ModelOutcome) -> str | None:
    if not outcome.unused_kernels:
        return None
    names = ", ".join(dict.fromkeys(each.operator for each in outcome.attempts if each.operator)) or "there are none"
    return f"Not tried: {', '.join(outcome.unused_kernels)}. Name a kernel after a hot spot's operator: {names}."
