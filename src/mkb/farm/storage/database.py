"""Connections and transactions, alike on PostgreSQL and SQLite."""

import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cache, cached_property
from typing import TypeVar, cast

import tenacity
from sqlalchemy import URL, Engine, Insert, create_engine, event, exc, extract, func, inspect, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from mkb.errors import Fault
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.room import DiskFull
from mkb.farm.storage.tables import Row

T = TypeVar("T")

_CLOCK = select(extract("epoch", func.clock_timestamp()))
_FULL_FOR_S = 30
_LOG_BYTES = 8 << 20  # What SQLite's log shrinks to, after a large transaction.
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100")  # The last is PostgreSQL's code.
_POOL = {"pool_size": 8, "max_overflow": 4, "pool_timeout": 10, "hide_parameters": True}
_POSTGRES = {
    "connect_timeout": 5,
    # A worker that freezes, or loses its network, must not keep its locks or wait for ever.
    "options": "-c idle_in_transaction_session_timeout=20s",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}


class Unreachable(Fault):
    """The fault of a database that is down or overloaded.

    The interrupted transaction may or may not have been committed.
    """


def patiently(transaction: Callable[[], T]) -> T:
    """Calls `transaction`, and repeats the call through an outage, or for as long as the disk is full.

    The transaction must be safe to repeat.
    """
    outage = tenacity.stop_after_delay(120)
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type((Unreachable, DiskFull)),
        stop=lambda state: outage(state) and not (state.outcome and isinstance(state.outcome.exception(), DiskFull)),
        wait=tenacity.wait_exponential(0.1, max=2),
        reraise=True,
    )
    return retrying(transaction)


class Transaction(Session):
    """A database transaction whose rows stay readable after it ends."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, expire_on_commit=False)
        self._dialect = engine.dialect.name
        self._sums: dict[tuple[type[Row], tuple[tuple[str, object], ...]], dict[str, float]] = {}

    @cached_property
    def now(self) -> float:
        return time.time() if self._dialect == "sqlite" else float(self.connection().execute(_CLOCK).scalar_one())

    def upsert(self, table: type[Row], *rows: Mapping[str, object], update: tuple[str, ...] | None = None) -> None:
        """Inserts each row or, if its key is taken, updates the columns in `update` (by default, all given columns)."""
        self.connection().execute(_upsert(self._dialect, table, update or tuple(rows[0]), add=False), rows)

    def accumulate(self, table: type[Row], key: Mapping[str, object], **amounts: float) -> None:
        """Adds to a row's columns, when the transaction commits."""
        sums = self._sums.setdefault((table, tuple(key.items())), defaultdict(int))
        for column, amount in amounts.items():
            sums[column] += amount

    def commit(self) -> None:
        self.flush()
        # Many transactions want these rows. Locking them last and in one order rules out deadlocks over them.
        for (table, key), sums in sorted(self._sums.items(), key=lambda item: repr(item[0])):
            self.connection().execute(_upsert(self._dialect, table, tuple(sums), add=True), dict(key) | sums)
        super().commit()


class Database:
    def __init__(self, settings: FarmSettings) -> None:
        self.settings, self._full_at = settings, -math.inf
        if settings.embedded_folder:
            settings.embedded_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite has no row locks, so a writer takes the whole database before it reads.
            self._writer = _sqlite(settings.database, "BEGIN IMMEDIATE")
            self._reader = _sqlite(settings.database, "BEGIN")
        else:
            self._writer = create_engine(settings.database, connect_args=_POSTGRES, **_POOL)
            # Each statement sees the latest commits either way, so a reader is spared BEGIN and COMMIT.
            self._reader = create_engine(
                settings.database, connect_args=_POSTGRES, isolation_level="AUTOCOMMIT", **_POOL
            )

    @property
    def was_full(self) -> bool:
        """Whether PostgreSQL has lately refused a write for want of room, which is all that we see of its disk."""
        return not self.settings.embedded_folder and time.monotonic() < self._full_at + _FULL_FOR_S

    def read(self) -> AbstractContextManager[Transaction]:
        return self._transaction(self._reader)

    def write(self) -> AbstractContextManager[Transaction]:
        return self._transaction(self._writer)

    @contextmanager
    def sqlite(self) -> Iterator[sqlite3.Connection]:
        """Yields a connection to SQLite, for the statements that cannot be part of a transaction."""
        with self._faults(), closing(self._writer.raw_connection()) as connection:
            yield cast(sqlite3.Connection, connection.driver_connection)

    def close(self) -> None:
        self._writer.dispose()
        self._reader.dispose()

    @contextmanager
    def _transaction(self, engine: Engine) -> Iterator[Transaction]:
        with self._faults(), Transaction(engine) as tx:
            yield tx
            tx.commit()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """Raises DiskFull or Unreachable in place of the drivers' errors that may pass."""
        try:
            yield
        except (exc.DBAPIError, exc.TimeoutError, sqlite3.OperationalError) as error:
            cause = getattr(error, "orig", error)
            if getattr(cause, "sqlite_errorname", getattr(cause, "pgcode", None)) in _NO_ROOM:
                self._full_at = time.monotonic()
                raise DiskFull from error
            passing = exc.OperationalError | exc.InterfaceError | exc.TimeoutError | sqlite3.OperationalError
            if not (isinstance(error, passing) or getattr(error, "connection_invalidated", False)):
                raise
            reason = str(cause).strip().partition("\n")[0]
            raise Unreachable("database_unavailable", f"the farm's database is not available: {reason}") from error


def _sqlite(url: URL, begin: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 20, "isolation_level": None}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")
        # Otherwise Debian's SQLite overwrites what it deletes, and needs as much room again for that in its log.
        connection.execute("PRAGMA secure_delete = FAST")
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


@cache
def _upsert(dialect: str, table: type[Row], columns: tuple[str, ...], *, add: bool) -> Insert:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    new, old = insert.excluded, table.__table__.c
    changes = {name: old[name] + new[name] if add else new[name] for name in columns}
    return insert.on_conflict_do_update(index_elements=inspect(table).primary_key, set_=changes)
