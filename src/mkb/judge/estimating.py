"""Turns a simulator's estimates into a speedup."""

from typing import Any

from mkb.judge.timing import operator_shares
from mkb.targets.observation import Side


def compare_estimates(kernel: Side, baseline: Side | None) -> dict[str, Any]:
    """Returns the fields of an evaluation that come from a simulator."""
    ours = kernel.estimate
    assert ours, "a simulator prices every side that did not fail"
    fields = {"kernel_cycles": ours.cycles, "kernel_instructions": ours.instructions, "kernel_estimate": ours}
    if not baseline or not (theirs := baseline.estimate):
        return fields
    return fields | {
        "baseline_cycles": theirs.cycles,
        "baseline_instructions": theirs.instructions,
        # The engine's own code is not shown, so that it cannot be copied into a kernel.
        "baseline_estimate": theirs.model_copy(update={"hot_loop": None}),
        "speedup": theirs.cycles / ours.cycles,
        "baseline_operators": operator_shares(baseline),
    }
