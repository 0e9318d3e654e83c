"""Asks again through an outage, for as long as it is worth waiting."""

import logging
import random
from collections.abc import Callable
from time import sleep
from typing import TypeVar

from mkb.errors import Fault
from mkb.solvers.providers.failures import Outage

T = TypeVar("T")

# Some servers send nothing while a model thinks, or until it is done, so a silence is first met with a longer limit.
SILENCE_LIMITS_S: tuple[float, ...] = (600, 1800)
ATTEMPTS = 15
_PATIENCE_S = 600
_UNREACHABLE_ATTEMPTS = 3
_FIRST_WAIT_S = 2
_STEADY_ATTEMPTS = 3
_LONGEST_BACKOFF_S = 60

_log = logging.getLogger(__name__)


def through_outages(request: Callable[[float], T], *, has_answered: bool) -> T:
    """Calls `request` with a limit on silence until it succeeds, or raises a Fault.

    A server that cannot be reached, and never `has_answered`, is given up early, since its address may be wrong.
    """
    attempt, silences, waited_s = 0, 0, 0.0
    while True:
        try:
            return request(SILENCE_LIMITS_S[silences])
        except Outage as outage:
            attempt += 1
            silences += outage.kind == "silent"
            attempts = _UNREACHABLE_ATTEMPTS if outage.kind == "unreachable" and not has_answered else ATTEMPTS
            if attempt >= attempts or silences == len(SILENCE_LIMITS_S):
                raise
            wait_s = _wait_s(outage.retry_after_s, attempt)
            waited_s += wait_s
            if waited_s > _PATIENCE_S:
                raise Fault(outage.code, f"{outage.message} (resume in {wait_s:,.0f} s or later)") from None
            if wait_s >= 1:
                _log.warning("%s (trying again in %.0f s)", outage.message, wait_s)
            sleep(wait_s)


def _wait_s(asked_s: float | None, attempt: int) -> float:
    """Returns the wait that was asked for, doubled with each try once several such waits have not helped."""
    first_s = _FIRST_WAIT_S * random.uniform(1, 1.5) if asked_s is None else asked_s
    return max(first_s, min(first_s * 2.0 ** (attempt - _STEADY_ATTEMPTS), _LONGEST_BACKOFF_S))
