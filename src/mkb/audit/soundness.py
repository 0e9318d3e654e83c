"""Checks that the judge's answers are right, and steady enough that an honest kernel never fails by chance.

These probes cover the other shapes too, since a fault there would cost a kernel its `general`.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from mkb.audit import opinions
from mkb.audit.case import AuditedCase, Example, draws
from mkb.audit.integers import in_integers
from mkb.audit.opinions import Opinion
from mkb.audit.probe import Probe
from mkb.errors import MkbError
from mkb.tasks.hidden import HiddenDraw
from mkb.tasks.inputs import Draw
from mkb.tasks.task import Case

_EXACT_ORDINARY, _EXACT_PER_EDGE = 16, 3
EXACT_HIDDEN = 2  # The number of seeds whose hidden draws are tried.


def finite(audited_cases: Sequence[AuditedCase]) -> Probe:
    if all(not tensor.is_float for tensor in audited_cases[0].case.results):
        return Probe.not_applicable("no output is a float")
    for audited in audited_cases:
        for index, tensor in enumerate(audited.case.results):
            if not all(np.isfinite(example.answer[index]).all() for example in audited.ordinary):
                return Probe.of(
                    f"with {audited.case.shapes()}, {tensor.name} holds NaN or infinity on ordinary inputs; "
                    "narrow their range, and put such values under `edges`"
                )
    return Probe.of(None)


def agrees_with_onnx(audited_cases: Sequence[AuditedCase]) -> Probe:
    cure = "ONNX may leave this case open, or one of the two is wrong; avoid it"
    return _consult(
        audited_cases, opinions.onnx_reference, (1, 1, 1), f"onnx.reference differs from ONNX Runtime {{}}. {cure}"
    )


def exact_passes(audited_cases: Sequence[AuditedCase]) -> Probe:
    cure = "Rounding decides too much there; keep the values clear of cancellation, poles and steps"
    return _consult(
        audited_cases,
        opinions.in_float64,
        (_EXACT_ORDINARY, _EXACT_PER_EDGE, EXACT_HIDDEN),
        f"it would fail {{}}. {cure}",
    )


def halves_pass(audited_cases: Sequence[AuditedCase]) -> Probe:
    """Checks that the tolerance at fp16 leaves room for computing in halves, on the values that are timed.

    A graph's steps can amplify each other's errors, so a graph is also tried on hidden draws and at its other shapes.
    """
    case = audited_cases[0].case
    if not any(tensor.dtype == "float16" for tensor in case.results):
        return Probe.not_applicable("no output is a half")
    cure = "A kernel would have to compute in float32; keep the values clear of cancellation"
    tried, amounts = (audited_cases, (1, 0, 1)) if case.nodes else (audited_cases[:1], (1, 0, 0))
    return _consult(tried, opinions.in_float16, amounts, f"computing in halves would fail {{}}. {cure}")


def integers_pass(audited_cases: Sequence[AuditedCase]) -> Probe:
    """Checks that a quantized task's tolerance leaves room for computing in integers."""
    cure = "Keep the inputs' values spread over their range, so that their rounding errors are independent"
    try:
        return _consult(audited_cases, in_integers, (3, 1, 1), f"computing in integers would fail {{}}. {cure}")
    except opinions.NoOpinion as error:
        return Probe.not_applicable(str(error))


def _consult(
    audited_cases: Sequence[AuditedCase], ask: Callable[[Case], Opinion], amounts: tuple[int, int, int], fault: str
) -> Probe:
    """Compares an opinion with the judge's answers.

    `amounts` are the numbers of ordinary draws, of draws for each set of edge values, and of seeds of hidden draws.
    """
    ordinary, edge, seeds = amounts
    caveat, planned, made = None, 0, 0
    for audited in audited_cases:
        case, opinion = audited.case, ask(audited.case)
        edges = (draw for number in range(case.edge_count) for draw in draws(number + 1, edge))
        chosen: list[Draw | HiddenDraw] = [*draws(0, ordinary), *edges, *itertools.chain(*audited.hidden[:seeds])]
        planned += len(chosen)
        if opinion.slow_operator:
            chosen = chosen[: opinions.LOOPING[opinion.slow_operator] // sum(tensor.size for tensor in case.results)]
        made += len(chosen)
        caveat = opinion.caveat
        try:
            problem = next(filter(None, (_counted_difference(audited, opinion, draw) for draw in chosen)), None)
        except opinions.NoOpinion as error:
            return Probe.not_applicable(f"onnx.reference cannot compute this graph: {error}")
        if problem:
            return Probe.of(fault.format(problem))
    if made < planned:
        caveat = f"on {made} of {planned} draws, since onnx.reference is slow at {opinion.slow_operator}"
    return Probe.of(None, caveat) if made else Probe.not_applicable(f"compared {caveat}")


def _counted_difference(audited: AuditedCase, opinion: Opinion, draw: Draw | HiddenDraw) -> str | None:
    try:
        problem = _difference(audited, opinion, audited.example(draw))
    except (MkbError, opinions.NoOpinion):
        if audited.counts(draw):
            raise
        return None
    return problem if problem and audited.counts(draw) else None


def _difference(audited: AuditedCase, opinion: Opinion, example: Example) -> str | None:
    outputs = opinion.outputs(example.inputs)
    where = f"with {audited.case.shapes()}, on {example.values}"
    for got, tensor in zip(outputs, audited.case.results, strict=True):
        if got.shape != tensor.shape:
            return f"{where}: {tensor.name} has the shape {list(got.shape)}, not {list(tensor.shape)}"
    mismatch = audited.mismatch(example, outputs)
    return f"{where}: {mismatch}" if mismatch else None
