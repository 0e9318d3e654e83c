"""The loop of every worker, which claims jobs, renews their leases, and gives the jobs back when it stops."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from sqlalchemy.exc import IntegrityError

from mkb.errors import Fault, MkbError
from mkb.farm.queue import transitions
from mkb.farm.queue.notifier import Notification, Notifier
from mkb.farm.schema import WorkerRole
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.database import Database, Transaction, patiently
from mkb.farm.storage.migrate import is_migrated
from mkb.farm.storage.room import LEAST_FREE_BYTES, DiskFull, is_full
from mkb.farm.storage.tables import DeviceRow, JobRow, WorkerRow
from mkb.pipeline.evaluator import system_faults
from mkb.system.child import Child
from mkb.system.home import home
from mkb.system.locks import locked
from mkb.system.logs import surviving
from mkb.system.sandbox import ALL_GUARDS, Guard
from mkb.tasks import catalog
from mkb.tasks.untrusted import distrust_onnx, trusting

T = TypeVar("T")

MAX_STAGE_S = 1800

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Attempt:
    """A worker's hold on one job."""

    job: JobRow
    worker: "Worker"
    child: Child
    lease_lost: threading.Event = field(default_factory=threading.Event)

    def read(self, query: Callable[[Transaction], T]) -> T:
        def once() -> T:
            with self.worker.database.read() as tx:
                return query(tx)

        return patiently(once)

    def write(self, change: Callable[[Transaction, JobRow], T]) -> T:
        """Applies `change` to the job in a transaction, and returns the result.

        Raises LeaseLost, and changes nothing, if the job is no longer this worker's.
        """

        def once() -> T:
            with self.worker.database.write() as tx:
                return change(tx, transitions.held(tx, self.job))

        return patiently(once)

    def isolated(self, function: Callable[[], T], *, elsewhere: bool = False) -> T:
        """Calls `function` in a child process, which is ended if the job is cancelled.

        On an embedded farm such calls take turns, unless the work is done `elsewhere`, as on a phone.
        """
        function = partial(_guarded, function, self.worker.guards, self.job.task in catalog.all_listings())
        work = partial(_in_turn, function, None if elsewhere else self.worker.settings.embedded_folder)
        try:
            return self.child.call(work, seconds=MAX_STAGE_S, stop=self.lease_lost)
        except InterruptedError:
            raise transitions.LeaseLost from None
        except TimeoutError:
            raise MkbError(
                "too_slow", f"it was stopped after {MAX_STAGE_S // 60} minutes; use smaller shapes or a lower timeout"
            ) from None


@dataclass(frozen=True, eq=False)
class WorkerThread:
    """A thread that does the jobs of one consumer."""

    consumer: transitions.Consumer
    do: Callable[[Attempt], None]
    between_jobs: Callable[[], None] = lambda: None
    look: threading.Event = field(default_factory=threading.Event)


class Worker:
    def __init__(self, role: WorkerRole, name: str, settings: FarmSettings, guards: Guard = ALL_GUARDS) -> None:
        self.name, self.id, self.guards = name, f"{role}@{name}:{os.getpid()}", guards
        self.settings, self.database, self.notifier = settings, Database(settings), Notifier(settings)
        self._role = role
        self._threads: list[WorkerThread] = []
        self._attempts: set[Attempt] = set()
        self._cancelled = threading.Event()
        self._stopping = False

    def serve(
        self, threads: list[WorkerThread], *, beside: Callable[[], None] | None = None, **abilities: object
    ) -> None:
        """Works until SIGTERM or SIGINT. `abilities` are the columns of this worker's row.

        `beside` runs in a thread of its own, once the worker has joined.
        """
        self._threads = threads
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            self._await_database()
            self.notifier.listen(self._role, self._wake)
            patiently(partial(self._announce, abilities, self.settings.lease_seconds))
            for thread in threads:
                threading.Thread(target=self._drive, args=[thread], daemon=True).start()
            if beside:
                threading.Thread(target=beside, daemon=True).start()
            _log.info("%s has joined", self.id)
            while True:
                self._cancelled.wait(self.settings.pulse_seconds)
                self._cancelled.clear()
                with surviving():
                    self._pulse(abilities)
        self._stop(abilities)
        self.database.close()

    @contextmanager
    def driving(self, thread: WorkerThread) -> Iterator[None]:
        """Runs one more thread for the length of a block. A job that the thread holds at the end is still finished."""
        with self.database.write() as tx:
            _announce_devices(tx, [thread], self.settings.lease_seconds)
        self._threads.append(thread)
        threading.Thread(target=self._drive, args=[thread], daemon=True).start()
        try:
            yield
        finally:
            self._threads.remove(thread)
            with self.database.write() as tx:
                _announce_devices(tx, [thread], 0)

    def _await_database(self) -> None:
        while True:
            with surviving(Fault):
                if is_migrated(self.database):
                    return
                _log.warning("waiting for the database to be migrated, by `mkb serve` or `mkb admin migrate`")
            time.sleep(min(2, self.settings.pulse_seconds))

    def _wake(self, news: Notification) -> None:
        if news == "cancellation":
            self._cancelled.set()
            return
        for thread in self._threads.copy():
            thread.look.set()

    def _pulse(self, abilities: dict[str, object]) -> None:
        for attempt in self._attempts.copy():
            with surviving(), self.database.write() as tx:
                if not transitions.renew(tx, attempt.job, self.settings.lease_seconds):
                    attempt.lease_lost.set()
        self._announce(abilities, self.settings.lease_seconds)
        if self._is_full():
            _log.warning("taking no jobs until the disk has %d MiB free", LEAST_FREE_BYTES >> 20)

    def _announce(self, abilities: dict[str, object], online_s: float) -> None:
        with self.database.write() as tx:
            tx.upsert(WorkerRow, {"id": self.id, "role": self._role, **abilities, "online_until": tx.now + online_s})
            _announce_devices(tx, self._threads.copy(), online_s)
        if self.settings.heartbeat_file:
            self.settings.heartbeat_file.touch()

    def _stop(self, abilities: dict[str, object]) -> None:
        self._stopping = True
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        with surviving():
            for attempt in self._attempts.copy():
                with suppress(transitions.LeaseLost), self.database.write() as tx:
                    transitions.put_back(
                        tx, transitions.held(tx, attempt.job), f"given back by {self.id}, which is stopping"
                    )
            self._announce(abilities, 0)

    def _drive(self, thread: WorkerThread) -> None:
        child = Child()
        while thread in self._threads and not self._stopping:
            with surviving():
                thread.between_jobs()
            thread.look.clear()
            with surviving():
                if job := self._claim(thread.consumer):
                    self._attempt(thread, Attempt(job, self, child))
                    continue
            thread.look.wait(self.settings.pulse_seconds)
        child.close()

    def _claim(self, consumer: transitions.Consumer) -> JobRow | None:
        if self._is_full():
            return None
        # The device's last job may belong to a dead worker, until the sweeper takes it back.
        with suppress(IntegrityError), self.database.write() as tx:
            return transitions.claim(tx, consumer, self.id, self.settings.lease_seconds)
        return None

    def _attempt(self, thread: WorkerThread, attempt: Attempt) -> None:
        self._attempts.add(attempt)
        try:
            error = _error_of(thread, attempt)
            if error and (error.code == "disk_full" or self._is_full()):  # A full disk shows as all kinds of error.
                attempt.write(partial(transitions.put_off, error=DiskFull()))
            elif error:
                attempt.write(
                    partial(transitions.set_back if isinstance(error, Fault) else transitions.fail, error=error)
                )
        except transitions.LeaseLost:
            _log.info("dropped, since it was cancelled or its lease passed", extra={"job": attempt.job.id})
        finally:
            self._attempts.remove(attempt)

    def _is_full(self) -> bool:
        return is_full(home(), self.settings.embedded_folder)


def _announce_devices(tx: Transaction, threads: list[WorkerThread], online_s: float) -> None:
    for device in filter(None, (thread.consumer.device for thread in threads)):
        tx.upsert(DeviceRow, device.announcement() | {"online_until": tx.now + online_s})


def _error_of(thread: WorkerThread, attempt: Attempt) -> MkbError | None:
    try:
        thread.do(attempt)
    except transitions.LeaseLost:
        raise
    except MkbError as error:
        return error
    except BaseException as error:  # A library may exit, or panic.
        _log.exception("failed unexpectedly", extra={"job": attempt.job.id})
        return Fault("internal_error", f"mkb raised {type(error).__name__}; the worker's log has more")
    return None


def _guarded(function: Callable[[], T], guards: Guard, is_of_catalog: bool) -> T:
    distrust_onnx(guards)
    with trusting(is_of_catalog):
        return function()


def _in_turn(function: Callable[[], T], embedded_folder: Path | None) -> T:
    with system_faults():
        if not embedded_folder:
            return function()
        with locked(embedded_folder, quiet=True):  # On one machine, a compiler at work would disturb a timing.
            return function()
