"""Runs a binary on this machine."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Self

from mkb.compiler.device import Binary, Device
from mkb.compiler.toolchain import Toolchain, find_toolchain
from mkb.errors import Checks, Fault
from mkb.frozen import digest
from mkb.system.home import cached, scratch
from mkb.system.locks import locked
from mkb.system.sandbox import Guard
from mkb.targets.cpu import CPUS, best_cores, host_device
from mkb.targets.observation import Observation, decode_observation
from mkb.targets.plan import Plan, Workers, encode_plan, worker_commands

# Timings never overlap on one machine, whoever runs them, so the lock is on a folder that all can see.
TIMING_LOCK = CPUS if CPUS.exists() else Path("/")


@dataclass(frozen=True)
class Host:
    required_guards: Guard
    device: Device = field(default_factory=host_device)
    name: str = "host"

    @classmethod
    def open(cls, argument: str, required: Guard) -> Self:
        return cls(required)

    @staticmethod
    def platform() -> str:
        return host_device().platform

    @staticmethod
    def toolchain() -> Toolchain:
        return find_toolchain()

    @staticmethod
    def checks(argument: str) -> Checks:
        return {}

    def run(self, plan: Plan, binary: Binary, model: bytes | None, libraries: Mapping[str, Path]) -> Observation:
        folder = install(binary.programs, libraries)
        commands = worker_commands(binary, str(folder), bool(model))
        files, peer = job_files(binary, model), []
        if plan.peer:
            files["peer"] = plan.peer.model
            peer = [f"{plan.peer.folder}/launcher", f"{plan.peer.folder}/baseline.so", "./peer"]
        workers = Workers(*commands, best_cores(plan.threads), self.required_guards, peer, f"{folder}/probe")
        return supervise(folder / "supervisor", encode_plan(plan, workers), files)


def job_files(binary: Binary, model: bytes | None) -> dict[str, bytes]:
    return {**binary.kernels, "model": model or b"", "assignments": binary.assignments, "tuned": binary.tuned}


def supervise(program: Path, request: bytes, files: Mapping[str, bytes], *, timed: bool = True) -> Observation:
    """Runs a supervisor in a folder that holds `files`. A worker's being killed counts only if it happens twice."""
    observation = _supervise_once(program, request, files, timed)
    killed = any(failure.killed for failure in observation.failures())
    return _supervise_once(program, request, files, timed) if killed else observation


def _supervise_once(program: Path, request: bytes, files: Mapping[str, bytes], timed: bool) -> Observation:
    """Runs a supervisor, under the timing lock if it is `timed`, and returns its observation.

    The supervisor inherits the lock, and gets files in place of pipes. So it ends, and releases the lock, even if this
    process is suspended.
    """
    with scratch() as folder, _memory_file() as stdin, _memory_file() as stdout, _memory_file() as stderr:
        for name, content in files.items():
            (folder / name).write_bytes(content)
        stdin.write(request)
        stdin.seek(0)
        with ExitStack() as turn:
            locks = (
                [turn.enter_context(locked(TIMING_LOCK, what="this machine's turn to time kernels"))] if timed else []
            )
            supervisor = subprocess.Popen(
                [program, *map(str, locks)],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=locks,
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
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).symlink_to(target)

    return cached("host", digest(*programs.values(), repr(links)), write)
