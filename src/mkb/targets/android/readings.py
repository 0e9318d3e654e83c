"""Reads what a phone says of itself. Makers differ in what they show, so most of it is optional."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from mkb.compiler.device import ANDROID_API, Device
from mkb.errors import MkbError
from mkb.targets.android.adb import Link
from mkb.targets.core_kinds import CoreKind, common_features, core_kinds, on_cores

_LOAD_SAMPLE_S = 0.25
_CPU_SENSOR = re.compile(r"mValue=(-?[\d.]+), mType=0\b")


@dataclass(frozen=True)
class Description:
    device: Device
    soc: str
    android: str
    build: str
    core_khz: dict[int, int]
    cores: dict[int, CoreKind]  # The cores that threads get, the biggest first.


@dataclass(frozen=True)
class Vitals:
    load: float | None
    allowed_khz: dict[int, int]
    thermal_status: int | None
    cpu_celsius: float | None
    battery_celsius: float | None
    battery_percent: int | None


def describe(link: Link) -> Description:
    sections = _sections(link.run("describe"))
    properties = dict(re.findall(r"^\[(.+?)\]: \[(.+)\]$", sections["properties"], re.MULTILINE))

    def named(*names: str) -> str:
        return " ".join(filter(None, map(properties.get, names)))

    if "arm64-v8a" not in named("ro.product.cpu.abilist") or int(named("ro.build.version.sdk") or 0) < ANDROID_API:
        raise MkbError(
            "unsupported_phone",
            f"{link.serial} has Android {named('ro.build.version.release')} on {named('ro.product.cpu.abilist')}; "
            "use a phone with Android 9 or later on arm64-v8a",
        )
    cpuinfo, cpus = sections["cpuinfo"], sections["cpus"]
    khz = _by_core(cpus, "cpufreq/cpuinfo_max_freq")
    kinds, features = core_kinds(cpuinfo, _by_core(cpus, "cpu_capacity"), khz), common_features(cpuinfo)
    if not kinds or not features:
        raise MkbError("unsupported_phone", f"{link.serial} lists no Arm cores in /proc/cpuinfo; use an arm64 phone")
    soc = named("ro.soc.manufacturer", "ro.soc.model") or named("ro.board.platform") or "unknown SoC"
    cores = _usable_cores(link, kinds)
    device = Device(
        arch="arm64",
        model=f"{named('ro.product.manufacturer', 'ro.product.model')} ({soc})",
        features=features,
        cache_bytes=_caches(cpus, cores[0]),
        system="android",
        emulated=(emulated := "1" in (named("ro.kernel.qemu"), named("ro.boot.qemu"))),
        timing="none" if emulated else "measured",
    )
    return Description(
        device=on_cores(device, kinds, cores),
        soc=soc,
        android=named("ro.build.version.release"),
        build=named("ro.build.fingerprint"),
        core_khz=khz,
        cores={core: kinds[core] for core in cores},
    )


def _usable_cores(link: Link, kinds: Mapping[int, CoreKind]) -> list[int]:
    """Returns the cores that keep the work that is pinned to them, the biggest first.

    Many phones keep their prime core for apps. A little core never takes the place of a big one, so if no big core
    keeps its work then all cores are returned, and a measurement is discarded if its core still refuses.
    """
    cores = sorted(kinds, key=lambda core: (kinds[core], core), reverse=True)
    tried = link.run("pins", *(f"{core}:{1 << core:x}" for core in cores)).decode(errors="replace")
    refused = {int(asked) for asked, seen in re.findall(r"^(\d+) (\d*)$", tried, re.MULTILINE) if asked != seen}
    usable = [core for core in cores if core not in refused]
    only_little = usable and kinds[usable[0]] == kinds[cores[-1]] != kinds[cores[0]]
    return cores if not usable or only_little else usable


def read_vitals(link: Link, *, sample_s: float = _LOAD_SAMPLE_S) -> Vitals:
    sections = _sections(link.run("vitals", sample_s))
    # The cached temperatures, which come first, can be hours old.
    current = sections["thermal"].partition("Current temperatures")[2].partition("Current cooling")[0]
    tenths, level, scale = (_field(sections["battery"], name) for name in ("temperature", "level", "scale"))
    has_battery = "present: false" not in sections["battery"]
    return Vitals(
        load=_load(sections["load"]),
        allowed_khz=_by_core(sections["cpus"], "cpufreq/scaling_max_freq"),
        thermal_status=_field(sections["thermal"], "Thermal Status"),
        cpu_celsius=max((round(float(value), 1) for value in _CPU_SENSOR.findall(current)), default=None),
        battery_celsius=tenths / 10 if has_battery and tenths is not None else None,
        battery_percent=100 * level // scale if has_battery and level is not None and scale else None,
    )


def _sections(output: bytes) -> dict[str, str]:
    _, *parts = re.split(r"^@([a-z]+)\n", output.decode(errors="replace"), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _field(text: str, name: str) -> int | None:
    match = re.search(rf"^\s*{name}: (-?\d+)\s*$", text, re.MULTILINE)
    return int(match[1]) if match else None


def _by_core(listing: str, file: str) -> dict[int, int]:
    return {int(core): int(value) for core, value in re.findall(rf"^cpu(\d+)/{file}:(\d+)", listing, re.MULTILINE)}


def _caches(listing: str, core: int) -> dict[int, int]:
    caches: dict[str, dict[str, str]] = {}
    for index, name, value in re.findall(rf"^cpu{core}/cache/(\w+)/(\w+):(\w+)", listing, re.MULTILINE):
        caches.setdefault(index, {})[name] = value
    return {
        int(cache["level"]): int(cache["size"].removesuffix("K")) << 10
        for cache in caches.values()
        if "level" in cache and cache.get("size", "").endswith("K") and cache.get("type") != "Instruction"
    }


def _load(samples: str) -> float | None:
    """Returns the share of time that the CPU was busy between two readings of its ticks.

    A reading has the ticks spent in user, nice, system, idle, iowait, irq, softirq and steal.
    """
    rows = [list(map(int, line.split()[1:9])) for line in samples.splitlines() if line.startswith("cpu ")]
    spent = [after - before for before, after in zip(*rows, strict=True)] if len(rows) == 2 else []
    return round(1 - sum(spent[3:5]) / sum(spent), 3) if sum(spent) > 0 else None
