"""Runs a binary on a phone."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from mkb.compiler.device import Binary, Device, PhoneState
from mkb.compiler.ndk import find_ndk
from mkb.compiler.toolchain import Toolchain
from mkb.errors import Checks, Fault
from mkb.system.sandbox import Guard
from mkb.targets.android import adb, fitness
from mkb.targets.android.checks import phone_checks
from mkb.targets.android.readings import Vitals, describe, read_vitals
from mkb.targets.observation import Ending, Failure, Observation, decode_observation
from mkb.targets.plan import Plan, Workers, encode_plan, worker_commands

_TRIES = 4


class Phone:
    def __init__(self, serial: str | None, required_guards: Guard) -> None:
        """Connects to the phone with `serial` or, with no serial, to the only phone that is attached."""
        self.link = adb.Link(adb.choose(serial))
        self.description = describe(self.link)
        self._required_guards = required_guards

    @property
    def name(self) -> str:
        return f"android:{self.link.serial}"

    @property
    def device(self) -> Device:
        return self.description.device

    @classmethod
    def open(cls, argument: str, required: Guard) -> Self:
        return cls(argument or None, required & Guard.SECCOMP)  # Few phones have Landlock.

    @staticmethod
    def platform() -> str:
        return "android"

    @staticmethod
    def toolchain() -> Toolchain:
        return find_ndk()

    @staticmethod
    def checks(argument: str) -> Checks:
        return phone_checks(argument or None)

    def run(self, plan: Plan, binary: Binary, model: bytes | None, libraries: Mapping[str, Path]) -> Observation:
        # The model is sent even if empty, so that the last job's weights are removed.
        kept = {**binary.programs, "model": model or b"", "assignments": binary.assignments, "tuned": binary.tuned}
        commands = worker_commands(binary, "../kept", bool(model), files="../kept")
        cores, doubted, reason = list(self.description.cores), False, ""
        with self.link.turn():
            for discarded in range(_TRIES):
                self._bring_up_to_date(kept)
                used = cores[: plan.threads]
                workers = Workers(*commands, used, self._required_guards, probe="../kept/probe")
                before = fitness.wait_until_fit(self.link)
                observation = self._supervise(plan, workers, binary.kernels)
                after = read_vitals(self.link, sample_s=0)
                failure = observation.cases[0].first.failure
                if not doubted and any(map(_could_be_the_phone, observation.failures())):
                    doubted, reason = True, "stalled, or killed a process; restart it"
                elif not failure and (lost := fitness.lost_cores(observation)):
                    reason = (
                        f"would not keep the work on core {max(lost)}; turn off its power saving, or restart it and "
                        "let it idle, so that mkb finds out which cores it parks"
                    )
                    cores = self._with_last(lost, cores)
                elif not failure and fitness.throttled(before, after, used):
                    reason = "was throttled as it worked; take it out of its case, and give it air"
                else:
                    return observation.model_copy(update={"phone": self._state(used, before, after, discarded)})
        raise Fault("phone_unsteady", f"{_TRIES} measurements were discarded, the last as {self.link.serial} {reason}")

    def _with_last(self, lost: set[int], cores: Sequence[int]) -> list[int]:
        """Puts lost cores after the others of their kind. The kinds keep their order, as they are a condition."""
        return sorted(cores, key=lambda core: (self.description.cores[core], core not in lost), reverse=True)

    def _bring_up_to_date(self, kept: Mapping[str, bytes]) -> None:
        present = self.link.run("clear").decode(errors="replace")
        stale = {name: content for name, content in kept.items() if _checksum(content, f"./{name}") not in present}
        for name, content in stale.items():
            self.link.push(content, f"kept/{name}")
        present = self.link.run("clear").decode(errors="replace") if stale else present
        for name, content in stale.items():
            if _checksum(content, f"./{name}") not in present:
                raise Fault("phone_failed", f"{name} reached {self.link.serial} damaged; try another cable or port")

    def _supervise(self, plan: Plan, workers: Workers, kernels: Mapping[str, bytes]) -> Observation:
        files = {**kernels, "plan": encode_plan(plan, workers)}
        files["sums"] = "".join(_checksum(content, name) for name, content in files.items()).encode()
        for name, content in files.items():
            self.link.push(content, f"job/{name}")
        return decode_observation(self.link.run("job", math.ceil(plan.longest_s), adb.SILENCE_S / 6))

    def _state(self, cores: Sequence[int], before: Vitals, after: Vitals, discarded: int) -> PhoneState:
        return PhoneState(
            soc=self.description.soc,
            android=self.description.android,
            build=self.description.build,
            core_khz=self.description.core_khz,
            cores_used=tuple(cores),
            allowed_khz=after.allowed_khz.get(cores[0]),
            load=before.load,
            cpu_celsius=after.cpu_celsius,
            battery_celsius=after.battery_celsius,
            battery_percent=after.battery_percent,
            thermal_status=after.thermal_status,
            discarded=discarded,
        )


def _could_be_the_phone(failure: Failure) -> bool:
    """Returns whether the phone may have caused a failure, which then has to happen twice to count.

    A phone that stalls, runs out of memory or shuts down ends a worker in these ways too.
    """
    return failure.killed or failure.ending == Ending.TIMED_OUT


def _checksum(content: bytes, name: str) -> str:
    """Returns a file's checksum line, as sha256sum prints it."""
    return f"{hashlib.sha256(content).hexdigest()}  {name}\n"
