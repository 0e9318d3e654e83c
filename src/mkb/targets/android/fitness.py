"""Decides when a phone is fit to be timed, and when a timing has to be thrown away."""

import logging
import math
import time
from collections.abc import Sequence

from mkb.errors import Fault
from mkb.targets.android.adb import Link
from mkb.targets.android.readings import Vitals, read_vitals
from mkb.targets.observation import Observation

PATIENCE_S = 300.0

_MAX_LOAD = 0.10
_MAX_BATTERY_CELSIUS = 40
_MIN_BATTERY_PERCENT = 20
_POLL_S = 1

_log = logging.getLogger(__name__)


def unfitness(vitals: Vitals) -> str | None:
    """Returns why the phone is unfit to be timed, as the rest of a sentence whose subject is the phone."""
    if vitals.thermal_status:
        return f"is throttled (thermal status {vitals.thermal_status}); take it out of its case, and give it air"
    if (vitals.battery_celsius or 0) >= _MAX_BATTERY_CELSIUS:
        return f"is at {vitals.battery_celsius} °C; cool it to under {_MAX_BATTERY_CELSIUS} °C"
    if vitals.battery_percent is not None and vitals.battery_percent < _MIN_BATTERY_PERCENT:
        return f"has {vitals.battery_percent}% of its battery; charge it to {_MIN_BATTERY_PERCENT}%"
    if (vitals.load or 0) >= _MAX_LOAD:
        return f"is {vitals.load:.0%} busy; close its apps, and let updates finish, until that is under {_MAX_LOAD:.0%}"
    return None


def wait_until_fit(link: Link) -> Vitals:
    deadline, looks = time.monotonic() + PATIENCE_S, 0
    while reason := unfitness(vitals := read_vitals(link)):
        if time.monotonic() >= deadline:
            raise Fault("phone_unfit", f"after {PATIENCE_S:g} s of waiting, {link.serial} still {reason}")
        looks += 1
        if looks == 3:  # A moment's load is not worth a message.
            _log.warning("waiting, because %s %s", link.serial, reason)
        time.sleep(_POLL_S)
    return vitals


def lost_cores(observation: Observation) -> set[int]:
    """Returns the cores that did not keep a thread of either side that was pinned to them."""
    case = observation.cases[0]
    return {core for side in (case.kernel, case.baseline) if side for core in side.lost_cores}


def throttled(before: Vitals, after: Vitals, cores: Sequence[int]) -> bool:
    lowered = (after.allowed_khz.get(core, math.inf) < before.allowed_khz.get(core, 0) for core in cores)
    return bool(after.thermal_status) or any(lowered)
