"""The workers that `mkb serve` starts. A worker that dies is replaced, and no worker outlives the server."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Self

from mkb.errors import MkbError
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.schema import WorkerRole
from mkb.farm.storage.database import Database
from mkb.system.logs import surviving

_MKB = [sys.executable, "-P", "-c", "from mkb.cli.main import main; main()"]
_POLL_S = 0.1
_RESTART_PAUSE_S = 1
_GRACE_S = 10

_log = logging.getLogger(__name__)


class LocalWorkers:
    def __init__(self, roles: Sequence[WorkerRole], flags: Sequence[str], targets: Sequence[str]) -> None:
        self._flags, self._targets = flags, targets
        self._workers = {role: self._start(role) for role in roles}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        _stop(*self._workers.values())

    def wait_until_joined(self, database: Database) -> None:
        for role, process in self._workers.items():
            while not _has_joined(database, role, process.pid):
                if process.poll() is not None:
                    raise MkbError("worker_failed", f"the {role} worker could not start, for the reason above")
                time.sleep(_POLL_S)

    def keep_up(self, going_on: Callable[[], bool]) -> None:
        while going_on():
            time.sleep(_POLL_S)
            for role, process in self._workers.items():
                if process.poll() is not None:
                    _log.warning("the %s worker ended with status %d, and is started again", role, process.returncode)
                    _stop(process)
                    time.sleep(_RESTART_PAUSE_S)
                    with surviving():
                        self._workers[role] = self._start(role)

    def keep_up_during(self, command: Sequence[str], environment: Mapping[str, str]) -> int:
        """Runs the command while restarting dead workers, and returns the command's exit status as a shell would."""
        process = subprocess.Popen(command, env=environment)
        try:
            self.keep_up(lambda: process.poll() is None)
        finally:
            _stop(process)
        return process.returncode if process.returncode >= 0 else 128 - process.returncode

    def _start(self, role: WorkerRole) -> subprocess.Popen[bytes]:
        # A worker gets its own session, so that Ctrl-C reaches only the server and is not taken for a worker's death.
        command = [*_MKB, "worker", role, "--tethered", *self._flags]
        command += [f"--target={target}" for target in self._targets if role == "device"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


def _has_joined(database: Database, role: WorkerRole, pid: int) -> bool:
    with database.read() as tx:
        return any(worker.id.endswith(f":{pid}") for worker in Fleet(tx, None).online_workers(role))


def _stop(*processes: subprocess.Popen[bytes]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        with process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_S)
            process.kill()
