"""Gives each phone a thread for as long as it is attached."""

import logging
import threading
import time
from collections.abc import Collection

from mkb.errors import MkbError
from mkb.farm.fleet import health
from mkb.farm.fleet.vitals import VITALS, record_vitals
from mkb.farm.storage.database import Database
from mkb.farm.worker.worker import Worker, WorkerThread
from mkb.services.device_worker.runner import DeviceRunner, consumer_for
from mkb.system.logs import surviving
from mkb.system.sandbox import Guard

_POLL_S = 1
_RETRY_S = 30
_VITALS_S = 30
_CONNECTING_S = 5

_log = logging.getLogger(__name__)


class LastingProblems:
    """A filter that passes only the problems that last.

    adb calls a sound phone offline or unauthorized while the phone connects.
    """

    def __init__(self) -> None:
        self._since: dict[str, float] = {}
        self._lasting: set[str] = set()

    def to_report(self, found: set[str], now: float) -> set[str]:
        """Returns the problems that have now lasted long enough.

        A problem is returned once, unless it ends and recurs.
        """
        self._since = {problem: self._since.get(problem, now) for problem in found}
        reported = self._lasting
        self._lasting = {problem for problem, since in self._since.items() if now - since >= _CONNECTING_S}
        return self._lasting - reported


class PhoneWatcher:
    def __init__(self, worker: Worker, targets: Collection[str], pool: str | None, guards: Guard) -> None:
        """Takes the targets to watch, among which plain `android` stands for every phone."""
        self._worker, self._targets, self._pool, self._guards = worker, targets, pool, guards

    def watch(self) -> None:
        departures: dict[str, threading.Event] = {}
        problems = LastingProblems()
        while True:
            with surviving():
                usable, found = self._look()
                for problem in problems.to_report(found, time.monotonic()):
                    _log.warning("%s", problem)
                for target in departures.keys() - usable:
                    departures.pop(target).set()
                for target in usable - departures.keys():
                    departures[target] = threading.Event()
                    # Each phone has its own thread, since a phone that hangs must not hold up the others.
                    threading.Thread(target=self._attend, args=[target, departures[target]], daemon=True).start()
            time.sleep(_POLL_S)

    def _look(self) -> tuple[set[str], set[str]]:
        """Returns the targets that can be used, and the problems of the other targets."""
        from mkb.targets.android.adb import attached  # A worker with no phones need not wait for adbutils.

        try:
            phones = {f"android:{phone.serial}": phone.problem for phone in attached()}
        except MkbError as error:
            return set(), {error.message}
        ours = {target: problem for target, problem in phones.items() if {target, "android"} & {*self._targets}}
        return {target for target, problem in ours.items() if not problem}, set(filter(None, ours.values()))

    def _attend(self, target: str, departed: threading.Event) -> None:
        while not departed.is_set():
            with surviving():
                self._serve(DeviceRunner(target, self._guards), departed)
            departed.wait(_RETRY_S)

    def _serve(self, runner: DeviceRunner, departed: threading.Event) -> None:
        worker = self._worker
        phone = runner.describe(worker.name, self._pool)
        with worker.database.write() as tx:
            health.admit(tx, phone)
        monitor = _Monitor(worker.database, phone.name, runner.target.removeprefix("android:"))
        with worker.driving(WorkerThread(consumer_for(phone), runner.do_on_phone, between_jobs=monitor.read_if_due)):
            _log.info("%s has come", phone.name)
            departed.wait()
        _log.info("%s has gone", phone.name)


class _Monitor:
    """A recorder of a phone's vitals. Reading them would disturb a timing, so each reading waits for its turn."""

    def __init__(self, database: Database, name: str, serial: str) -> None:
        self._database, self._name, self._serial, self._due = database, name, serial, 0.0

    def read_if_due(self) -> None:
        from mkb.targets.android.adb import Link
        from mkb.targets.android.readings import read_vitals

        if time.monotonic() < self._due:
            return
        try:
            with (link := Link(self._serial)).turn():
                vitals = read_vitals(link, sample_s=0)
        finally:  # Counted from the end, or a phone that hangs would be read again at once and never get a job.
            self._due = time.monotonic() + _VITALS_S
        with self._database.write() as tx:
            record_vitals(tx, self._name, {name: getattr(vitals, name) for name in VITALS})
