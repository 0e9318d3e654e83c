"""Runs compilers and converters in the sandbox of native/sandbox. Workers enter their own sandbox by themselves."""

import enum
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mkb.errors import Fault, MkbError
from mkb.system.files import check_room

_TIMED_OUT, _CANNOT_RUN = 124, 125
_MAX_LOG_BYTES = 256 << 10

# Where programs and their libraries are. Not all of /usr, since /usr/src and /usr/local often hold users' projects.
SYSTEM = ("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/etc/ld.so.cache")


class Guard(enum.Flag):
    """The parts of the sandbox that a system may lack."""

    LANDLOCK = 1
    SECCOMP = 2

    def names(self) -> tuple[str, ...]:
        return tuple(str(guard.name).lower() for guard in self)


ALL_GUARDS = Guard.LANDLOCK | Guard.SECCOMP


def require_guards(present: Guard, required: Guard) -> None:
    if missing := required & ~present:
        raise MkbError(
            "no_sandbox",
            f"this system offers no {' and no '.join(missing.names())}, so kernels cannot be kept from your files "
            "and network. Use Linux 5.13 or later with Landlock enabled (in a container, Docker 23 or later), or "
            "pass --allow-unsandboxed for kernels that you trust",
        )


@dataclass(frozen=True)
class Limits:
    seconds: int
    memory_bytes: int
    file_bytes: int


@dataclass(frozen=True)
class Finished:
    ok: bool
    timed_out: bool
    killed: bool  # Killed from outside: none of our limits ends a program that way.
    log: str


@dataclass(frozen=True)
class Sandbox:
    launcher: Path

    @cached_property
    def guards(self) -> Guard:
        probe = subprocess.run([self.launcher], capture_output=True, text=True, check=False)
        if probe.returncode != 0:
            raise Fault("no_sandbox", f"the sandbox's launcher does not run: {probe.stderr.strip()}")
        return Guard(int(probe.stdout))

    def require(self) -> None:
        require_guards(self.guards, ALL_GUARDS)

    def run(
        self,
        command: Sequence[str | Path],
        *,
        folder: Path,
        limits: Limits,
        readable: Iterable[str | Path],
        environment: Mapping[str, str],
        output: str | None = None,
    ) -> Finished:
        """Runs a command in the sandbox.

        The command can write in `folder`, and read there, in `readable` and in the system's libraries. Its
        standard output goes into the log, or else into the file `output` in the folder.
        """
        numbers = map(str, (limits.seconds, limits.memory_bytes, limits.file_bytes))
        with (
            tempfile.TemporaryFile(dir=folder) as log,
            (folder / output).open("wb") if output else nullcontext(log) as out,
        ):
            process = subprocess.Popen(
                [self.launcher, *numbers, *SYSTEM, *readable, "--", *command],
                cwd=folder,
                env={"TMPDIR": str(folder), "LC_ALL": "C", **environment},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=log,
                start_new_session=True,
            )
            try:
                status = process.wait()
            finally:
                process.terminate()  # Not kill(): the launcher has the command's processes to end.
                process.wait()
            text = os.pread(log.fileno(), _MAX_LOG_BYTES, 0).decode(errors="replace").replace(f"{folder}/", "")
        check_room(folder)
        if status == _CANNOT_RUN or status < 0:
            raise Fault(
                "sandbox_failed", f"could not run {command[0]} in the sandbox: {text.strip() or 'it was killed'}"
            )
        return Finished(
            ok=status == 0,
            timed_out=status == _TIMED_OUT,
            killed=status - 128 in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP),
            log=text,
        )
