"""Gives each phone a lane for as long as it is attached."""

import logging
import threading
import time
from collections.abc import Collection

from mkb.errors import MkbError
from mkb.farm import health
from mkb.farm.database import Database
from mkb.farm.logs import surviving
from mkb.farm.vitals import VITALS, record_vitals
from mkb.farm.worker import Lane, Worker
from mkb.services.device_worker.bench import Bench, seat_at

_LOOK_S = 1
_RETRY_S = 30
_VITALS_S = 30
_CONNECTING_S = 5

_log = logging.getLogger(__name__)


class LastingProblems:
    """adb calls a sound phone offline or unauthorized while it connects, so a problem counts only once it lasts."""

    def __init__(self) -> None:
        self._since: dict[str, float] = {}
        self._lasting: set[str] = set()

    def to_report(self, found: set[str], now: float) -> set[str]:
        """Each is given once, unless it ends and comes back."""
        self._since = {problem: self._since.get(problem, now) for problem in found}
        reported = self._lasting
        self._lasting = {problem for problem, since in self._since.items() if now - since >= _CONNECTING_S}
        return self._lasting - reported


class Rack:
    def __init__(self, worker: Worker, targets: Collection[str], pool: str | None, allow_unsandboxed: bool) -> None:
        """Among `targets`, plain `android` stands for every phone."""
        self._worker, self._targets, self._pool, self._allow_unsandboxed = worker, targets, pool, allow_unsandboxed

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
                    # In a thread of its own, since a phone that hangs must not hold up the others.
                    threading.Thread(target=self._attend, args=[target, departures[target]], daemon=True).start()
            time.sleep(_LOOK_S)

    def _look(self) -> tuple[set[str], set[str]]:
        """The targets that can be used, and what keeps the others from it."""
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
                self._serve(Bench(target, self._allow_unsandboxed), departed)
            departed.wait(_RETRY_S)

    def _serve(self, bench: Bench, departed: threading.Event) -> None:
        worker = self._worker
        phone = bench.describe(worker.name, self._pool)
        with worker.database.write() as tx:
            health.admit(tx, phone)
        monitor = _Monitor(worker.database, phone.name, bench.target.removeprefix("android:"))
        with worker.driving(Lane(seat_at(phone), bench.do_on_phone, between_jobs=monitor.read_if_due)):
            _log.info("%s has come", phone.name)
            departed.wait()
        _log.info("%s has gone", phone.name)


class _Monitor:
    """Records a phone's vitals. Reading them would disturb a timing, so it waits for its turn on the phone."""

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
        finally:  # From the end, or a phone that hangs would be read again at once and never get a job.
            self._due = time.monotonic() + _VITALS_S
        with self._database.write() as tx:
            record_vitals(tx, self._name, {name: getattr(vitals, name) for name in VITALS})
