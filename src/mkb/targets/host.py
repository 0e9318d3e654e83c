"""Runs a binary on this machine."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mkb.errors import Fault
from mkb.frozen import digest
from mkb.home import cached, locked, scratch
from mkb.targets.cpu import CPUS, best_cores
from mkb.targets.device import Binary
from mkb.targets.observation import Observation, decode_observation
from mkb.targets.plan import Launch, Plan, encode_plan
from mkb.targets.sandbox import Guard


@dataclass(frozen=True)
class Host:
    required_guards: Guard
    baseline_loader: Sequence[str]  # A command that loads MNN, then serves the runner and model named after it.
    mnn: Path | None = None  # The library that it loads, which a kernel of the mnn form links to.

    def run(self, plan: Plan, binary: Binary, baseline_model: bytes | None) -> Observation:
        programs = install(
            {"supervisor": binary.supervisor, "runner": binary.runner, "baseline.so": binary.baseline_runner},
            {"libMNN.so": self.mnn} if self.mnn and binary.assignments else {},
        )
        runner = str(programs / "runner")
        launch = Launch(
            kernel_command=[*self.baseline_loader, runner, "assignments"]
            if binary.assignments
            else [runner, "./kernel.so"],
            baseline_command=[*self.baseline_loader, str(programs / "baseline.so"), "model.mnn"]
            if baseline_model
            else [],
            cores=best_cores(plan.threads),
            required_guards=self.required_guards,
        )
        files = {
            "kernel.so": binary.kernel,
            "model.mnn": baseline_model or b"",
            "assignments": binary.assignments,
        }
        return supervise(programs / "supervisor", encode_plan(plan, launch), files)


def supervise(program: Path, request: bytes, files: Mapping[str, bytes]) -> Observation:
    """Runs a supervisor in a folder that holds `files`. A kill counts only if it happens twice."""
    observation = _supervise_once(program, request, files)
    return _supervise_once(program, request, files) if any(f.killed for f in observation.failures()) else observation


def _supervise_once(program: Path, request: bytes, files: Mapping[str, bytes]) -> Observation:
    with scratch() as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)
        # Timings never overlap on one machine, whoever runs them, so the lock is on a folder that all can see.
        with locked(CPUS if CPUS.exists() else Path("/")):
            # In its own session, so that the terminal's job control cannot stop or continue a worker.
            supervisor = subprocess.run(
                [program], input=request, cwd=folder, env={}, capture_output=True, start_new_session=True, check=False
            )
    if supervisor.returncode != 0:
        reason = supervisor.stderr.decode(errors="replace").strip() or f"status {supervisor.returncode}"
        raise Fault("target_failed", f"the supervisor failed: {reason}")
    return decode_observation(supervisor.stdout)


def install(programs: Mapping[str, bytes], links: Mapping[str, Path] | None = None) -> Path:
    def write(folder: Path) -> None:
        for name, content in programs.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755)
        for name, target in (links or {}).items():
            (folder / name).symlink_to(target)

    return cached("host", digest(*programs.values(), repr(links)), write)
