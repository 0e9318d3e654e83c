"""Logs as JSON, one object to a line, on standard error."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from mkb.errors import Fault

_log = logging.getLogger(__name__)


class _JsonLines(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            **{name: getattr(record, name) for name in ("job", "state", "stage") if hasattr(record, name)},
            "message": record.getMessage().strip(),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def start_logging(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines(service))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("mkb").setLevel(level.upper())


@contextmanager
def surviving(kind: type[BaseException] | None = None) -> Iterator[None]:
    """Logs and swallows an error, for one turn of a loop that has to outlive its errors.

    By default that is any error. Only in the main thread do Ctrl-C and `sys.exit` pass, since in another thread such an
    exception comes from a library, as a panic in Rust does.
    """
    kind = kind or (Exception if threading.current_thread() is threading.main_thread() else BaseException)
    try:
        yield
    except kind as error:
        # SQLAlchemy raises an error of its own when Ctrl-C or SIGTERM interrupts a commit.
        if threading.current_thread() is threading.main_thread() and _follows_interrupt(error):
            raise KeyboardInterrupt from None
        _log.warning("%s", error, exc_info=not isinstance(error, Fault))


def _follows_interrupt(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, KeyboardInterrupt) or _follows_interrupt(error.__context__))
