"""Turns the choice of kernels into the fields of a ModelOutcome."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from mkb.judge.evaluation import Conditions
from mkb.optimize.accuracy import Rounding
from mkb.optimize.attribution import stem
from mkb.optimize.cover import Placed
from mkb.optimize.outcome import Costs, LeftNodes, RegionOutcome, SpotOutcome
from mkb.optimize.selection import speedup_of
from mkb.optimize.spots import HotSpot, Survey
from mkb.optimize.trials import Choice
from mkb.pipeline.models import ModelRun, ModelTiming
from mkb.reports import text

Fields = dict[str, Any]

_MOST_OPERATORS = 3


def figures(run: ModelRun, file: bytes, when: str) -> Fields:
    """Returns one model's figures. `when` is "before" or "after"."""
    return {
        f"{when}_us": run.us,
        f"{when}_cycles": run.cycles,
        f"file_bytes_{when}": len(file),
        f"peak_bytes_{when}": run.peak_bytes,
        f"load_us_{when}": run.load_us,
        f"load_instructions_{when}": run.load_instructions,
        f"error_{when}": run.error,
        f"cosine_{when}": run.cosine,
    }


def verdict(choice: Choice, stock: bytes, first: ModelTiming, rounding: Rounding, conditions: Conditions) -> Fields:
    """Returns the status, with the figures of the timing that it rests on."""
    result = choice.selection.result
    if choice.selection.inconclusive:
        assert result
        message = (
            f"The device was too busy to tell whether the kernels help: the model came out at {speedup_of(result)}. "
            "Nothing was changed. Run the command again when the device is idle."
        )
        return {"status": "inconclusive", "message": message, "noisy": True}
    if not choice.placed:
        makes = "is estimated to make" if conditions.estimated else "makes"
        message = f"No kernel {makes} this model faster, so nothing was changed."
        if not result:  # Nothing was timed, so nothing is known about speed.
            message = "No kernel could go into this model, so nothing was changed."
        same = {"after_us": first.stock.us, "after_cycles": first.stock.cycles, "speedup": 1}
        return {"status": "unchanged", "message": message, **same}

    assert result and result.tuned and choice.check and choice.check.tuned
    before, after = _worse(result.stock, choice.check.stock), _worse(result.tuned, choice.check.tuned)
    kernels = text.count(len({each.region.kernel_name for each in choice.placed}), "kernel")
    costs = " to ".join(text.cost(run.us, run.cycles) for run in (before, after))
    places = text.count(len(choice.placed), "place")
    return {
        "status": "faster",
        "message": f"With {kernels} in {places}, the model goes from {costs}: {speedup_of(result)}.",
        **figures(before, stock, "before"),
        **figures(after, choice.model, "after"),
        "speedup": result.speedup,
        "speedup_interval": result.speedup_interval,
        "onnxruntime_us": result.onnxruntime and result.onnxruntime.us,
        "noisy": result.noisy,
        "outputs_match": not rounding.is_wrong(after),
        "error_allowed": rounding.allowed(before.error or 0),
    }


def _worse(timed: ModelRun, checked: ModelRun) -> ModelRun:
    """Returns a timed run, with the worst accuracy of either run."""
    errors, cosines = (
        [each for each in pair if each is not None]
        for pair in ((timed.error, checked.error), (timed.cosine, checked.cosine))
    )
    return timed.model_copy(update={"error": max(errors, default=None), "cosine": min(cosines, default=None)})


def places(choice: Choice, survey: Survey, attempts: Sequence[SpotOutcome], first: ModelTiming) -> Fields:
    """Returns what became of each region and each hot spot, and where the time goes before and after."""
    cover, timing = choice.cover, choice.selection.result if choice.placed else None
    stock, tuned = (timing.stock, timing.tuned) if timing else (first.stock, None)
    solvers = {each.task: each.solver for each in attempts}

    def costs(placed: Sequence[Placed]) -> tuple[float, float]:
        outputs = {output for each in placed for output in each.region.writes}
        after = sum(time.cost for time in tuned.operators if stem(time.name) in outputs) if tuned else 0
        return survey.cost_of(_steps(placed), stock.operators), after

    def region(name: str) -> RegionOutcome:
        kept = [each for each in choice.placed if each.candidate == name]
        own = kept or cover.place([name])
        steps, (before, after) = _steps(own), costs(own)
        counts = Counter(step.operator for key, step in cover.graph.steps.items() if key in steps)
        return RegionOutcome(
            name=name,
            solver=solvers.get(name) or "library",
            operators=", ".join(f"{count} {operator}" for operator, count in counts.most_common(_MOST_OPERATORS)),
            nodes=len(steps),
            inputs=tuple(tensor.shape for tensor in own[0].region.reads.values()),
            any_shape=own[0].region.resizable,
            fate="kept" if kept else "dropped",
            reason=None if kept else choice.selection.dropped.get(name, "other kernels have all of its nodes"),
            **_part_of(stock, before, "before") | _part_of(tuned, after * bool(kept), "after"),
        )

    before, after = costs(choice.placed)
    rest = _part_of(stock, _total(stock) - before, "before") | _part_of(tuned, _total(tuned) - after, "after")
    left = Counter((cover.graph.steps[name].operator, reason) for name, reason in cover.partition.left.items())
    return {
        "regions": [region(name) for name in dict.fromkeys((*cover.regions, *cover.candidates))],
        "rest": Costs(**rest) if tuned and rest else None,
        "left": [LeftNodes(operator=each, count=count, reason=reason) for (each, reason), count in left.most_common()],
        "attempts": [_settled(attempt, hot, choice) for attempt, hot in zip(attempts, survey.hot, strict=True)],
    }


def _steps(placed: Sequence[Placed]) -> frozenset[str]:
    return frozenset().union(*(each.steps for each in placed))


def _total(run: ModelRun | None) -> float:
    return sum(time.cost for time in run.operators) if run else 0


def _part_of(run: ModelRun | None, cost: float, when: str) -> Fields:
    """Returns a field of Costs. A time is the profile's share of the whole model's time, so that the parts add up.

    The profile has each operator's shortest time, which on a busy device favours many short operators over a long one.
    """
    if not run or cost <= 1e-9 * _total(run):
        return {}
    return {f"{when}_us": run.us * cost / _total(run)} if run.us else {f"{when}_instructions": round(cost)}


def _settled(attempt: SpotOutcome, hot: HotSpot, choice: Choice) -> SpotOutcome:
    selection, steps = choice.selection, frozenset().union(*(site.steps for site in hot.sites))
    if attempt.task in selection.kept:
        return attempt.model_copy(update={"fate": "kept", "reason": "in the model"})
    if attempt.task and attempt.task in selection.dropped:
        return attempt.model_copy(update={"fate": "dropped", "reason": selection.dropped[attempt.task]})
    if attempt.fate != "in_region":
        return attempt
    if homes := dict.fromkeys(each.candidate for each in choice.placed if each.steps & steps):
        return attempt.model_copy(update={"fate": "kept", "reason": f"in {', '.join(homes)}"})
    return attempt.model_copy(update={"fate": "dropped", "reason": next(_why_not(steps, choice))})


def _why_not(steps: Collection[str], choice: Choice) -> Iterator[str]:
    cover = choice.cover
    yield from (reason for name, reason in cover.refused.items() if name in steps)
    yield from (f"see {name}" for name, part in cover.regions.items() if not part.steps.isdisjoint(steps))
    yield "its region takes too little of the time"
