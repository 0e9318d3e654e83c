"""Whether the judge's answers are right, and steady enough that an honest kernel never fails by chance.

These probes cover the other shapes too, since a fault there would cost a kernel its `general`.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from mkb.audit import opinions
from mkb.audit.opinions import Opinion
from mkb.audit.probe import Probe
from mkb.audit.trial import Example, Trial, draws
from mkb.errors import MkbError
from mkb.tasks.hidden import HiddenDraw
from mkb.tasks.inputs import Draw
from mkb.tasks.task import Case

_EXACT_ORDINARY, _EXACT_PER_EDGE = 16, 3
EXACT_HIDDEN = 2  # Seeds.


def finite(trials: Sequence[Trial]) -> Probe:
    if all(tensor.dtype != "float32" for tensor in trials[0].case.results):
        return Probe.not_applicable("no output is a float")
    for trial in trials:
        for index, tensor in enumerate(trial.case.results):
            if not all(np.isfinite(example.answer[index]).all() for example in trial.ordinary):
                return Probe.of(
                    f"with {trial.case.shapes()}, {tensor.name} holds NaN or infinity on ordinary inputs; "
                    "narrow their range, and put such values under `edges`"
                )
    return Probe.of(None)


def agrees_with_onnx(trials: Sequence[Trial]) -> Probe:
    cure = "ONNX may leave this case open, or one of the two is wrong; avoid it"
    return _consult(
        trials, opinions.onnx_reference, (1, 1, 1), f"onnx.reference differs from ONNX Runtime {{}}. {cure}"
    )


def exact_passes(trials: Sequence[Trial]) -> Probe:
    cure = "Rounding decides too much there; keep the values clear of cancellation, poles and steps"
    return _consult(
        trials, opinions.in_float64, (_EXACT_ORDINARY, _EXACT_PER_EDGE, EXACT_HIDDEN), f"it would fail {{}}. {cure}"
    )


def _consult(
    trials: Sequence[Trial], ask: Callable[[Case], Opinion], amounts: tuple[int, int, int], fault: str
) -> Probe:
    """Compares an opinion with the judge's answers. `amounts` are the ordinary, edge and hidden draws to make."""
    ordinary, edge, seeds = amounts
    caveat, planned, made = None, 0, 0
    for trial in trials:
        case, opinion = trial.case, ask(trial.case)
        edges = (draw for number in range(case.edge_count) for draw in draws(number + 1, edge))
        chosen: list[Draw | HiddenDraw] = [*draws(0, ordinary), *edges, *itertools.chain(*trial.hidden[:seeds])]
        planned += len(chosen)
        if opinion.slow_operator:
            chosen = chosen[: opinions.LOOPING[opinion.slow_operator] // sum(tensor.size for tensor in case.results)]
        made += len(chosen)
        caveat = opinion.caveat
        try:
            problem = next(filter(None, (_counted_difference(trial, opinion, draw) for draw in chosen)), None)
        except opinions.Unavailable as error:
            return Probe.not_applicable(f"onnx.reference cannot compute this graph: {error}")
        if problem:
            return Probe.of(fault.format(problem))
    if made < planned:
        caveat = f"on {made} of {planned} draws, since onnx.reference is slow at {opinion.slow_operator}"
    return Probe.of(None, caveat) if made else Probe.not_applicable(f"compared {caveat}")


def _counted_difference(trial: Trial, opinion: Opinion, draw: Draw | HiddenDraw) -> str | None:
    try:
        problem = _difference(trial, opinion, trial.example(draw))
    except (MkbError, opinions.Unavailable):
        if trial.counts(draw):
            raise
        return None
    return problem if problem and trial.counts(draw) else None


def _difference(trial: Trial, opinion: Opinion, example: Example) -> str | None:
    outputs = opinion.outputs(example.inputs)
    where = f"with {trial.case.shapes()}, on {example.values}"
    for got, tensor in zip(outputs, trial.case.results, strict=True):
        if got.shape != tensor.shape:
            return f"{where}: {tensor.name} has the shape {list(got.shape)}, not {list(tensor.shape)}"
    mismatch = trial.mismatch(example, outputs)
    return f"{where}: {mismatch}" if mismatch else None
