"""Turns what a device observed of a whole model into its timing."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mkb.compiler.device import TimingKind
from mkb.judge import clocks, timing
from mkb.judge.failure import explain
from mkb.judge.verdict import check_started
from mkb.pipeline.models import ModelJob, ModelRun, ModelSample, ModelTiming, OperatorTime, gain, not_run
from mkb.targets.observation import Observation, Side
from mkb.targets.plan import Plan
from mkb.tasks.elements import Array
from mkb.tasks.tolerance import worst_error

_Ran = tuple[Side, ModelSample]


def result_of(job: ModelJob, plan: Plan, observation: Observation, kind: TimingKind, *, has_tuned: bool) -> ModelTiming:
    check_started(observation)
    first = observation.cases[0]
    stock, tuned = first.baseline, first.kernel if has_tuned else None
    assert stock, "the stock model always runs"
    if stock.failure:
        return ModelTiming(stock=ModelRun(problem=_problem(stock, plan)))

    # A sample that the stock model cannot run says nothing about the tuned model.
    cases = [
        (case.baseline, case.kernel, sample)
        for case, sample in zip(observation.cases, job.samples, strict=False)
        if case.baseline and not case.baseline.failure
    ]
    for _, side, sample in cases:
        if side.failure:
            where = "" if sample is job.sample else f"on other inputs ({sample.ports.shapes()}), "
            return not_run(where + _problem(side, plan))

    result = ModelTiming(
        stock=_run([(side, sample) for side, _, sample in cases], kind),
        tuned=tuned and _run([(side, sample) for _, side, sample in cases], kind),
        noisy=kind == "measured" and timing.noisy(stock),
    )
    if tuned and result.tuned:
        result = result.model_copy(update={"speedup": gain(result.stock, result.tuned)})
        if kind == "measured" and len(tuned.repetitions) > 1:
            result = _in_turns(result, tuned, stock, precise=first.precise)
    if first.peer:
        result = result.model_copy(update={"onnxruntime": _peer(first.peer, stock, result.stock, job.sample, plan)})
    return result


def _run(ran: Sequence[_Ran], kind: TimingKind) -> ModelRun:
    """Returns a side's figures. All but the errors are from the first sample."""
    side = ran[0][0]
    by_output = [_by_output(worst_error, *each) for each in ran]
    errors = tuple(max(each) for each in by_output if each)
    cosines = (cosine for each in ran for cosine in _by_output(_cosine, *each, worst=min))
    load = statistics.median_low(each.load.inner_ns + each.prepare.inner_ns for each in side.repetitions)
    return ModelRun(
        us=_microseconds(side) if kind == "measured" else None,
        cycles=side.estimate and side.estimate.cycles,
        error=max(errors, default=None),
        errors=errors,
        output_errors=by_output[0],
        cosine=min(cosines, default=None),
        load_us=load / 1000 if kind == "measured" else None,
        load_instructions=load if kind == "estimated" else None,
        peak_bytes=max(each.peak_bytes for each in side.repetitions) or None,
        operators=_operator_times(side, kind),
    )


def _microseconds(side: Side) -> float:
    calls = clocks.inside(side)
    return timing.estimate(calls, None).kernel_us if len(calls) > 1 else float(np.median(calls[0]))


def _in_turns(result: ModelTiming, tuned: Side, stock: Side, *, precise: bool) -> ModelTiming:
    """Gives both sides their times from the same repetitions, so that the speedup is the ratio of the two."""
    assert result.tuned
    measured = timing.measure(tuned, stock, precise=precise)
    return result.model_copy(
        update={
            "stock": result.stock.model_copy(update={"us": measured["baseline_us"]}),
            "tuned": result.tuned.model_copy(update={"us": measured["kernel_us"]}),
            "speedup": measured["speedup"],
            "speedup_interval": measured["speedup_interval"],
        }
    )


def _peer(peer: Side, stock: Side, before: ModelRun, sample: ModelSample, plan: Plan) -> ModelRun:
    """Returns ONNX Runtime's figures. Its time is scaled to the stock model's, with which it took turns."""
    if peer.failure:
        return ModelRun(problem=_problem(peer, plan))
    run = _run([(peer, sample)], "measured")
    if len(peer.repetitions) == 1 or not before.us:
        return run
    speedup = timing.estimate(clocks.inside(peer), clocks.inside(stock)).speedup
    return run.model_copy(update={"us": before.us / speedup})


def _by_output(
    compare: Callable[[Array, Array], float],
    side: Side,
    sample: ModelSample,
    worst: Callable[[Iterable[float]], float] = max,
) -> tuple[float, ...]:
    """Compares each output with ONNX Runtime's, in the call in which it was worst."""
    calls = {call.outputs for call in (*side.checks, *side.timed)}
    return tuple(
        worst(compare(tensor.unpack(outputs[index]), tensor.unpack(tensor.data)) for outputs in calls)
        for index, tensor in enumerate(sample.expected)
    )


def _cosine(got: Array, want: Array) -> float:
    """Returns the cosine similarity over the elements that should be finite. It is 0 if one of them is not."""
    finite = np.isfinite(want)
    a, b = got[finite].astype(np.float64), want[finite].astype(np.float64)
    if not np.isfinite(a).all():
        return 0
    # Not by BLAS, whose threads would go on spinning into the next timing.
    lengths = math.sqrt(np.square(a).sum()) * math.sqrt(np.square(b).sum())
    return min(float((a * b).sum()) / lengths, 1) if lengths else float(np.array_equal(a, b))


def _problem(side: Side, plan: Plan) -> str:
    assert side.failure
    what = side.failure.note.removeprefix("threw an exception: ") or f"it {explain(side.failure, plan.timeout_s)[1]}"
    last_line = side.printed.strip().rpartition("\n")[2]
    return f"{what} (last printed: {last_line[:200]})" if last_line else what


def _operator_times(side: Side, kind: TimingKind) -> tuple[OperatorTime, ...]:
    """Returns each operator's shortest time, which noise disturbs least. A simulator's clock counts instructions."""
    least = (min(runs, key=lambda run: run.ns) for runs in zip(*side.profiles, strict=False))
    if kind == "estimated":
        return tuple(OperatorTime(name=run.name, type=run.type, instructions=run.ns) for run in least)
    return tuple(OperatorTime(name=run.name, type=run.type, us=run.ns / 1000) for run in least)
