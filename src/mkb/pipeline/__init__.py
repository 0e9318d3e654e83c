"""Build, run, judge: in a builder's stage and a device's, which may be on one machine or on two."""

from mkb.pipeline.building import BuildStage, Built
from mkb.pipeline.evaluator import Evaluator, LocalEvaluator, evaluate_while_loading, system_faults, worth_examining
from mkb.pipeline.options import (
    MAX_THREADS,
    MAX_TIMEOUT_S,
    MIN_TIMEOUT_S,
    check_options,
    choose_seed,
    known_form,
    known_isa,
)
from mkb.pipeline.running import DeviceStage, conditions_of, verdict_on

__all__ = [
    "MAX_THREADS",
    "MAX_TIMEOUT_S",
    "MIN_TIMEOUT_S",
    "BuildStage",
    "Built",
    "DeviceStage",
    "Evaluator",
    "LocalEvaluator",
    "check_options",
    "choose_seed",
    "conditions_of",
    "evaluate_while_loading",
    "known_form",
    "known_isa",
    "system_faults",
    "verdict_on",
    "worth_examining",
]
