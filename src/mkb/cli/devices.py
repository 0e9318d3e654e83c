"""The `mkb devices` command."""

from typing import TYPE_CHECKING

from mkb.cli.options import Json
from mkb.cli.output import plain, print_json, print_table
from mkb.errors import MkbError
from mkb.targets.sim.cores import CORES

if TYPE_CHECKING:
    from mkb.targets.android.adb import Attached

_COLUMNS = {
    "target": "target",
    "state": "state",
    "model": "model",
    "soc": "SoC",
    "android": "Android",
    "cpu_celsius": "CPU °C",
    "battery_celsius": "battery °C",
    "battery_percent": "battery %",
}


def devices(json: Json = False) -> None:
    """List the attached phones, with their state, SoC, temperature and battery."""
    from concurrent.futures import ThreadPoolExecutor

    from mkb.targets.android.adb import HOW_TO_ATTACH, attached

    with ThreadPoolExecutor(32) as pool:  # In parallel, so that the waits for hung phones overlap.
        phones = list(pool.map(_look_at, attached()))
    if json:
        print_json(phones)
    elif not phones:
        print(f"No phone is attached. Plug one in {HOW_TO_ATTACH}.")
        print(f"With no phone, these targets estimate speeds: {', '.join(f'sim:{core}' for core in CORES)}.")
    else:
        rows = (["-" if phone[key] is None else str(phone[key]) for key in _COLUMNS] for phone in phones)
        print_table(list(_COLUMNS.values()), rows, right=range(5, 8))
        for problem in filter(None, (phone["problem"] for phone in phones)):
            print(plain(f"\n{problem}"))


def _look_at(phone: "Attached") -> dict[str, object]:
    from mkb.targets.android.adb import Link
    from mkb.targets.android.fitness import unfitness
    from mkb.targets.android.readings import describe, read_vitals

    row: dict[str, object] = dict.fromkeys([*_COLUMNS, "emulated"])
    row |= {"target": f"android:{phone.serial}", "state": phone.state, "problem": phone.problem}
    if phone.problem:
        return row
    try:
        description, vitals = describe(Link(phone.serial)), read_vitals(Link(phone.serial))
    except MkbError as error:
        return row | {"state": "unusable", "problem": error.message}
    reason = unfitness(vitals)
    return row | {
        "state": "unfit" if reason else "ready",
        "problem": reason and f"{phone.serial} {reason}",
        "model": description.device.model,
        "soc": description.soc,
        "android": description.android,
        "emulated": description.device.emulated,
        "cpu_celsius": vitals.cpu_celsius,
        "battery_celsius": vitals.battery_celsius,
        "battery_percent": vitals.battery_percent,
    }
