"""Scores a kernel against the best of several engines, given its evaluation beside each."""

from collections.abc import Sequence

from mkb.judge.evaluation import Conditions, Evaluation


def against_best(beside_each: Sequence[Evaluation], conditions: Conditions) -> Evaluation:
    """Returns the evaluation beside the fastest engine, or the first in which the kernel failed.

    The fastest engine is the one over which the speedup is least, since a machine's speed drifts between the timings,
    and each speedup comes from calls in turns. Only the first evaluation has tried the task's other shapes.
    """
    if failed := next((each for each in beside_each if not each.correct), None):
        return failed.model_copy(update={"conditions": conditions})
    first = beside_each[0]
    best = min(beside_each, key=lambda each: (bool(each.baseline_problem), each.speedup or 0))
    changes = {
        "conditions": conditions,
        "baselines": tuple(baseline for each in beside_each for baseline in each.baselines),
        "error_share": max(each.error_share or 0 for each in beside_each),
        "general": first.general,
        "general_problem": first.general_problem,
    }
    if best.baseline_problem:
        changes["baseline_problem"] = problem = "; ".join(str(each.baseline_problem) for each in beside_each)
        changes["message"] = best.message.replace(best.baseline_problem, problem)
    elif best.speedup:
        changes["message"] = f"{best.message}, the fastest engine here"
    return best.model_copy(update=changes)
