"""A lab that a real browser can reach."""

import sqlite3
import threading
from contextlib import closing

import uvicorn
from sqlalchemy import select

from mkb.farm.accounts import sessions
from mkb.farm.storage.run_store import StoredRun, append_entry
from mkb.farm.storage.tables import JobRow
from mkb.runs.log import entries_of
from mkb.services.api.main import listen
from mkb.services.api.web import definitions
from tests.web.lab import ERF, Lab


class ServedLab(Lab):
    def __init__(self, path):
        super().__init__(f"sqlite:///{path}")
        self._path, self._empty = path, sqlite3.connect(":memory:")

    def __enter__(self):
        super().__enter__()
        with closing(sqlite3.connect(self._path)) as database:
            database.backup(self._empty)
        for precision in ("fp32", "fp16"):  # Spares a child process for each.
            definitions._known[ERF, precision] = definitions._define(ERF, precision)
        listener = listen("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(self.app, lifespan="off", ws="none", log_config=None, timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()
        self._empty.close()
        super().__exit__()

    def start_afresh(self):
        with closing(sqlite3.connect(self._path, timeout=60)) as database:
            self._empty.backup(database)
        self.token.cache_clear()

    def session(self, team):
        token = self.token(team)
        with self.database.write() as tx:
            return sessions.sign_in(tx, token)

    def rewrite(self, run_id, change):
        """Replaces each record of a run with what `change` makes of it."""
        with self.database.write() as tx:
            stored = StoredRun(tx, job := tx.scalar(select(JobRow).where(JobRow.id == run_id)))
            for task in stored.manifest().tasks:
                for entry in entries_of(change(stored.record(task))):
                    append_entry(tx, job, task, entry)
