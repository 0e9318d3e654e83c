"""Runs a binary on this machine."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from mkb.errors import Fault
from mkb.frozen import digest
from mkb.home import cached, scratch
from mkb.locks import locked
from mkb.targets.cpu import CPUS, best_cores
from mkb.targets.device import Binary
from mkb.targets.observation import Observation, decode_observation
from mkb.targets.plan import Launch, Plan, encode_plan
from mkb.targets.sandbox import Guard

# Timings never overlap on one machine, whoever runs them, so the lock is on a folder that all can see.
TIMING_LOCK = CPUS if CPUS.exists() else Path("/")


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
    """The supervisor gets the lock, and files in place of pipes. So it ends, and lets go, even if we are suspended."""
    with scratch() as folder, _memory_file() as stdin, _memory_file() as stdout, _memory_file() as stderr:
        for name, content in files.items():
            (folder / name).write_bytes(content)
        stdin.write(request)
        stdin.seek(0)
        with locked(TIMING_LOCK, what="this machine's turn to time kernels") as lock:
            supervisor = subprocess.Popen(
                [program, str(lock)],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[lock],
                cwd=folder,
                env={},
                start_new_session=True,  # So that the terminal's job control cannot stop or continue a worker.
            )
        try:
            stdin.close()  # The plan foretells the inputs, so /proc must not lead to it.
            status = supervisor.wait()
        finally:
            supervisor.kill()
            supervisor.wait()
        if status != 0:
            stderr.seek(0)
            reason = stderr.read().decode(errors="replace").strip() or f"status {status}"
            raise Fault("target_failed", f"the supervisor failed: {reason}")
        stdout.seek(0)
        return decode_observation(stdout.read())


def _memory_file() -> BinaryIO:
    return os.fdopen(os.memfd_create("supervisor"), "w+b")


def install(programs: Mapping[str, bytes], links: Mapping[str, Path] | None = None) -> Path:
    def write(folder: Path) -> None:
        for name, content in programs.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o755)
        for name, target in (links or {}).items():
            (folder / name).symlink_to(target)

    return cached("host", digest(*programs.values(), repr(links)), write)
