"""What every worker does: claim jobs, renew their leases, and give them back when it stops."""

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
from mkb.farm import ledger
from mkb.farm.bell import Bell, News
from mkb.farm.child import Child
from mkb.farm.database import Database, Transaction, Unreachable, patiently
from mkb.farm.logs import surviving
from mkb.farm.migrate import is_migrated
from mkb.farm.schema import Role
from mkb.farm.settings import FarmSettings
from mkb.farm.tables import DeviceRow, JobRow, WorkerRow
from mkb.locks import locked
from mkb.pipeline import system_faults

T = TypeVar("T")

MAX_STAGE_S = 1800

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Attempt:
    """A worker's hold on one job."""

    job: JobRow
    worker: "Worker"
    child: Child
    dismissed: threading.Event = field(default_factory=threading.Event)

    def read(self, query: Callable[[Transaction], T]) -> T:
        def once() -> T:
            with self.worker.database.read() as tx:
                return query(tx)

        return patiently(once)

    def write(self, change: Callable[[Transaction, JobRow], T]) -> T:
        """Raises Dismissed, and changes nothing, if the job is no longer ours."""

        def once() -> T:
            with self.worker.database.write() as tx:
                return change(tx, ledger.held(tx, self.job))

        return patiently(once)

    def isolated(self, function: Callable[[], T], *, elsewhere: bool = False) -> T:
        """Calls it in a child process, which is ended if the job is cancelled. Work `elsewhere` waits for no turn."""
        work = partial(_in_turn, function, None if elsewhere else self.worker.settings.embedded_folder)
        try:
            return self.child.call(work, seconds=MAX_STAGE_S, stop=self.dismissed)
        except InterruptedError:
            raise ledger.Dismissed from None
        except TimeoutError:
            raise MkbError(
                "too_slow", f"it was stopped after {MAX_STAGE_S // 60} minutes; use smaller shapes or a lower timeout"
            ) from None


@dataclass(frozen=True, eq=False)
class Lane:
    """A thread that does the jobs of one seat."""

    seat: ledger.Seat
    do: Callable[[Attempt], None]
    between_jobs: Callable[[], None] = lambda: None
    look: threading.Event = field(default_factory=threading.Event)


class Worker:
    def __init__(self, role: Role, name: str, settings: FarmSettings) -> None:
        self.name, self.id = name, f"{role}@{name}:{os.getpid()}"
        self.settings, self.database, self.bell = settings, Database(settings), Bell(settings)
        self._role = role
        self._lanes: list[Lane] = []
        self._attempts: set[Attempt] = set()
        self._cancelled = threading.Event()
        self._stopping = False

    def serve(self, lanes: list[Lane], *, beside: Callable[[], None] | None = None, **abilities: object) -> None:
        """Works until SIGTERM or SIGINT. `abilities` are the columns of this worker's row.

        `beside` runs in a thread of its own, once the worker has joined.
        """
        self._lanes = lanes
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            self._await_database()
            self.bell.listen(self._role, self._wake)
            self._announce(abilities, self.settings.lease_seconds)
            for lane in lanes:
                threading.Thread(target=self._drive, args=[lane], daemon=True).start()
            if beside:
                threading.Thread(target=beside, daemon=True).start()
            _log.info("%s has joined", self.id)
            while True:
                self._cancelled.wait(self.settings.pulse_seconds)
                self._cancelled.clear()
                with surviving():
                    self._pulse(abilities)
        self._stop(abilities)

    @contextmanager
    def driving(self, lane: Lane) -> Iterator[None]:
        """One more lane, for the length of a block. A job that it holds at the end is still seen through."""
        with self.database.write() as tx:
            _announce_devices(tx, [lane], self.settings.lease_seconds)
        self._lanes.append(lane)
        threading.Thread(target=self._drive, args=[lane], daemon=True).start()
        try:
            yield
        finally:
            self._lanes.remove(lane)
            with self.database.write() as tx:
                _announce_devices(tx, [lane], 0)

    def _await_database(self) -> None:
        while True:
            with surviving(Unreachable):
                if is_migrated(self.database):
                    return
                _log.warning("waiting for the database to be migrated, by `mkb serve` or `mkb admin migrate`")
            time.sleep(min(2, self.settings.pulse_seconds))

    def _wake(self, news: News) -> None:
        if news == "cancellation":
            self._cancelled.set()
            return
        for lane in self._lanes.copy():
            lane.look.set()

    def _pulse(self, abilities: dict[str, object]) -> None:
        for attempt in self._attempts.copy():
            with self.database.write() as tx:
                if not ledger.renew(tx, attempt.job, self.settings.lease_seconds):
                    attempt.dismissed.set()
        self._announce(abilities, self.settings.lease_seconds)

    def _announce(self, abilities: dict[str, object], online_s: float) -> None:
        with self.database.write() as tx:
            tx.upsert(WorkerRow, {"id": self.id, "role": self._role, **abilities, "online_until": tx.now + online_s})
            _announce_devices(tx, self._lanes.copy(), online_s)
        if self.settings.heartbeat_file:
            self.settings.heartbeat_file.touch()

    def _stop(self, abilities: dict[str, object]) -> None:
        self._stopping = True
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        with surviving():
            for attempt in self._attempts.copy():
                with suppress(ledger.Dismissed), self.database.write() as tx:
                    ledger.put_back(tx, ledger.held(tx, attempt.job), f"given back by {self.id}, which is stopping")
            self._announce(abilities, 0)

    def _drive(self, lane: Lane) -> None:
        child = Child()
        while lane in self._lanes and not self._stopping:
            with surviving():
                lane.between_jobs()
            lane.look.clear()
            with surviving():
                if job := self._claim(lane.seat):
                    self._attempt(lane, Attempt(job, self, child))
                    continue
            lane.look.wait(self.settings.pulse_seconds)
        child.close()

    def _claim(self, seat: ledger.Seat) -> JobRow | None:
        # The device's last job may belong to a dead worker, until the sweeper takes it back.
        with suppress(IntegrityError), self.database.write() as tx:
            return ledger.claim(tx, seat, self.id, self.settings.lease_seconds)
        return None

    def _attempt(self, lane: Lane, attempt: Attempt) -> None:
        self._attempts.add(attempt)
        try:
            if error := _error_of(lane, attempt):
                attempt.write(partial(ledger.set_back if isinstance(error, Fault) else ledger.fail, error=error))
        except ledger.Dismissed:
            _log.info("dropped, since it was cancelled or its lease passed", extra={"job": attempt.job.id})
        finally:
            self._attempts.remove(attempt)


def _announce_devices(tx: Transaction, lanes: list[Lane], online_s: float) -> None:
    for device in filter(None, (lane.seat.device for lane in lanes)):
        tx.upsert(DeviceRow, device.announcement() | {"online_until": tx.now + online_s})


def _error_of(lane: Lane, attempt: Attempt) -> MkbError | None:
    try:
        lane.do(attempt)
    except ledger.Dismissed:
        raise
    except MkbError as error:
        return error
    except Exception as error:
        _log.exception("failed unexpectedly", extra={"job": attempt.job.id})
        return Fault("internal_error", f"mkb raised {type(error).__name__}; the worker's log has more")
    return None


def _in_turn(function: Callable[[], T], embedded_folder: Path | None) -> T:
    with system_faults():
        if not embedded_folder:
            return function()
        with locked(embedded_folder):  # On one machine, a compiler at work would disturb a timing.
            return function()
