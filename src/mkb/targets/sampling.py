"""Sets how much is timed, and when that is enough. native/supervisor/sampling.hpp carries it out.

Timing is done in repetitions, each with new workers and new pages. In a repetition the sides first settle, with calls
that do not count. Then come rounds, with a block of calls for each side. A block's first call only warms the caches. A
side warms up for longer after a much slower side has run.
"""

import math

from mkb.targets.wire import integers, reals, sequence

PRECISION = 0.02
MEAN_CALLS = 100
BUDGET_NS = 400_000_000
MIN_REPETITIONS, MAX_REPETITIONS = 4, 16

_SETTLING_NS, _SETTLING_CALLS = 4_000_000, 60
# The share of the budget for a repetition's rounds. Starting its workers takes about as long again.
_REPETITION_SHARE = 0.1
_ROUNDS, _BLOCK_CALLS = 16, 5
_KEPT_CALLS = 2
# Sampling ends after two repetitions if in both every call of the kernel took this long, and this many times as long as
# the baseline's.
_SLOW_NS, _SLOW_RATIO = 10_000_000, 100

# A whole model is loaded for each repetition. From this length on, one call is a block, and needs no warm-up.
_LONG_MODEL_NS = 30_000_000
_MODEL_REPETITIONS, _MODEL_CALLS = 3, 12  # The fewest, and the calls that are needed to be precise.

CALLS_EACH = 2 * _SETTLING_CALLS + _ROUNDS * _BLOCK_CALLS  # The inputs that a repetition can need.

# Sampling stops as soon as the repetitions agree, which a few can do by luck. Never trusting a smaller spread than this
# keeps the interval's coverage at 95%.
_LEAST_SPREAD = 0.011
_TRIMMING = 1.1  # The mean of the middle half varies this much more than the mean of all.
# Student's t at 97.5%, by degrees of freedom from 1.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131)


def margin(spread: float, repetitions: int) -> float:
    """Returns half of a 95% interval, from the standard deviation among repetitions. Both are in logarithms."""
    return _TRIMMING * _T[repetitions - 2] * max(spread, _LEAST_SPREAD) / math.sqrt(repetitions)


def precise_spread(repetitions: int) -> float:
    """Returns the greatest spread at which sampling may end, or -1 where there are too few repetitions."""
    if repetitions < MIN_REPETITIONS:
        return -1
    return math.log1p(PRECISION) / margin(1, repetitions) * (1 - 1e-6)  # It travels as a float32.


def encode(budget_ns: int) -> bytes:
    """Encodes the sampling settings. With no budget, they allow just enough timed calls to verify their outputs."""
    repetition_ns = round(max(budget_ns, BUDGET_NS) * _REPETITION_SHARE)
    pace = (MIN_REPETITIONS, _SETTLING_NS, repetition_ns, _ROUNDS) if budget_ns else (2, 0, repetition_ns, 2)
    calls = (_SETTLING_CALLS, _BLOCK_CALLS, MEAN_CALLS, _KEPT_CALLS)
    return integers(budget_ns, *pace, *calls, _SLOW_NS, _SLOW_RATIO) + _spreads()


def encode_for_model(budget_ns: int) -> bytes:
    """Encodes the sampling settings of a whole model. With no budget, each side is loaded once, and has one block."""
    repetition_ns = round(max(budget_ns, BUDGET_NS) * _REPETITION_SHARE)
    pace = (_MODEL_REPETITIONS, 0, repetition_ns, _ROUNDS) if budget_ns else (1, 0, repetition_ns, 1)
    return integers(budget_ns, *pace, 0, _BLOCK_CALLS, _MODEL_CALLS, 0, _LONG_MODEL_NS, 0) + _spreads()


def _spreads() -> bytes:
    return sequence(reals(precise_spread(repetitions)) for repetitions in range(MAX_REPETITIONS + 1))
