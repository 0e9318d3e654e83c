"""Connections and transactions, alike on PostgreSQL and SQLite."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache, cached_property
from typing import TypeVar

import tenacity
from sqlalchemy import URL, Engine, Insert, create_engine, event, exc, extract, func, inspect, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from mkb.errors import Fault
from mkb.farm.settings import FarmSettings
from mkb.farm.storage.tables import Row

T = TypeVar("T")

_CLOCK = select(extract("epoch", func.clock_timestamp()))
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
    """Calls `transaction`, and repeats the call through an outage. The transaction must be safe to repeat."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(Unreachable),
        stop=tenacity.stop_after_delay(120),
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

    def read(self) -> AbstractContextManager[Transaction]:
        return _transaction(self._reader)

    def write(self) -> AbstractContextManager[Transaction]:
        return _transaction(self._writer)

    def close(self) -> None:
        self._writer.dispose()
        self._reader.dispose()


@contextmanager
def _transaction(engine: Engine) -> Iterator[Transaction]:
    try:
        with Transaction(engine) as tx:
            yield tx
            tx.commit()
    except (exc.DBAPIError, exc.TimeoutError) as error:
        passing = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError)
        if not (passing or getattr(error, "connection_invalidated", False)):
            raise
        reason = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise Unreachable("database_unavailable", f"the farm's database is not available: {reason}") from error


def _sqlite(url: URL, begin: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 20, "isolation_level": None}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


@cache
def _upsert(dialect: str, table: type[Row], columns: tuple[str, ...], *, add: bool) -> Insert:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    new, old = insert.excluded, table.__table__.c
    changes = {name: old[name] + new[name] if add else new[name] for name in columns}
    return insert.on_conflict_do_update(index_elements=inspect(table).primary_key, set_=changes)
