"""How much is timed, and when that is enough. native/supervisor/sampling.hpp carries it out.

Timing is done in sittings, each with new workers and new pages. In a sitting the sides first settle, with calls that do
not count. Then come rounds, with a block of calls for each side, of which the first only warms the caches. A side
warms up for longer after a much slower one.
"""

import math

from mkb.targets.wire import integers, reals, sequence

PRECISION = 0.02
MEAN_CALLS = 100
BUDGET_NS = 400_000_000
MIN_SITTINGS, MAX_SITTINGS = 4, 16

_SETTLING_NS, _SETTLING_CALLS = 4_000_000, 60
_SITTING_SHARE = 0.1  # Of the budget, for its rounds. Starting its workers takes about as long again.
_ROUNDS, _BLOCK_CALLS = 16, 5
_KEPT_CALLS = 2
# Sampling ends after two sittings if in both every call of the kernel took this long, and this many times MNN's.
_SLOW_NS, _SLOW_RATIO = 10_000_000, 100

CALLS_EACH = 2 * _SETTLING_CALLS + _ROUNDS * _BLOCK_CALLS  # The inputs that a sitting can need.

# Sampling stops as soon as the sittings agree, which a few can do by luck. Never trusting a spread below this one keeps
# the interval's cover at 95%.
_LEAST_SPREAD = 0.011
_TRIMMING = 1.1  # The mean of the middle half varies this much more than the mean of all.
# Student's t at 97.5%, by degrees of freedom from 1.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131)


def margin(spread: float, sittings: int) -> float:
    """Half of a 95% interval, from the standard deviation among sittings. Both are in logarithms."""
    return _TRIMMING * _T[sittings - 2] * max(spread, _LEAST_SPREAD) / math.sqrt(sittings)


def precise_spread(sittings: int) -> float:
    """The greatest spread at which sampling may end. Negative where there are too few sittings."""
    if sittings < MIN_SITTINGS:
        return -1
    return math.log1p(PRECISION) / margin(1, sittings) * (1 - 1e-6)  # It travels as a float32.


def encode(budget_ns: int) -> bytes:
    """With no budget, there is only enough for calls after the checks to be verified."""
    sitting_ns = round(max(budget_ns, BUDGET_NS) * _SITTING_SHARE)
    pace = (MIN_SITTINGS, _SETTLING_NS, sitting_ns, _ROUNDS) if budget_ns else (2, 0, sitting_ns, 2)
    spreads = sequence(reals(precise_spread(sittings)) for sittings in range(MAX_SITTINGS + 1))
    calls = (_SETTLING_CALLS, _BLOCK_CALLS, MEAN_CALLS, _KEPT_CALLS)
    return integers(budget_ns, *pace, *calls, _SLOW_NS, _SLOW_RATIO) + spreads
