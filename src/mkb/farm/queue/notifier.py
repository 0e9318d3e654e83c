"""Tells the workers of a role, through Celery, that there is work or a cancellation to look at.

A message names no job, because whose turn it is can only be decided when a worker is free. Workers also look by
themselves at every pulse, so a lost message costs a little time, and a repeated message costs nothing.
"""

import logging
import queue
import ssl
import threading
import time
from collections.abc import Callable
from typing import Any, Literal, get_args

from celery import Celery
from kombu import Queue
from kombu.common import Broadcast
from kombu.transport.sqlalchemy import Transport as SqlTransport

from mkb.farm.schema import WorkerRole
from mkb.farm.settings import FarmSettings
from mkb.system.logs import surviving

_WAKE = "mkb.wake"
Notification = Literal["work", "cancellation"]
ROLES: tuple[WorkerRole, ...] = get_args(WorkerRole)

_GATHER_S = 0.02
_RESTART_S = 2
# With acknowledgements, whoever can write the list of unacknowledged messages can have any worker publish for them.
_REDIS = {"socket_timeout": 5, "socket_connect_timeout": 5, "ack_emulation": False}
_VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
_log = logging.getLogger(__name__)


class Notifier:
    def __init__(self, settings: FarmSettings) -> None:
        self._embedded = not settings.broker_url
        self._app = Celery("mkb", set_as_current=False)
        self._app.conf.update(
            # Not broker_url, over which the CELERY_BROKER_URL of some other project would win.
            broker_read_url=(url := settings.broker_url or f"sqla+sqlite:///{settings.database.database}-broker"),
            broker_write_url=url,
            broker_transport_options={} if self._embedded else _REDIS,
            broker_use_ssl=settings.ca_file and _VERIFIED | {"ssl_ca_certs": str(settings.ca_file)},
            broker_connection_max_retries=None,
            task_ignore_result=True,
            worker_enable_remote_control=False,
        )
        # The SQL transport has no broadcast, but then a role has one worker.
        self._queues = {
            role: (Queue if self._embedded else Broadcast)(f"mkb.{role}", routing_key=role) for role in ROLES
        }
        if self._embedded:
            SqlTransport.polling_interval = 0.1  # As a transport option, it would be passed to SQLAlchemy.
            for role in ROLES:  # This also creates the broker's tables, before the workers race to create them.
                with surviving():
                    self._purge(role)
        self._pending: queue.SimpleQueue[tuple[WorkerRole, Notification]] = queue.SimpleQueue()
        threading.Thread(target=self._publish, daemon=True).start()

    def notify(self, role: WorkerRole, news: Notification = "work") -> None:
        """Queues a message for the role's workers. The call never waits for the broker, and never fails."""
        self._pending.put((role, news))

    def notify_all(self, news: Notification) -> None:
        for role in ROLES:
            self.notify(role, news)

    def send(self, role: WorkerRole, news: Notification) -> None:
        route: dict[str, Any] = {"queue": self._queues[role]}
        if not self._embedded:  # Celery does not declare a broadcast, and kombu then takes it for a direct exchange.
            route["declare"] = [self._queues[role].exchange]
        self._app.send_task(_WAKE, [news], retry=False, **route)

    def listen(self, role: WorkerRole, wake: Callable[[Notification], None]) -> None:
        """Calls `wake` from a Celery worker in a thread of its own, which outlasts the broker's restarts."""

        @self._app.task(name=_WAKE, shared=False)
        def on_message(news: Notification) -> None:
            if self._embedded:  # The SQL transport keeps every message until the queue is purged.
                self._purge(role)
            for each in get_args(Notification) if self._embedded else [news]:  # The purge may have taken either kind.
                wake(each)

        self._app.conf.task_queues = [self._queues[role]]
        self._app.set_default()  # The worker's thread looks its tasks up there.
        threading.Thread(target=self._consume, daemon=True).start()

    def _consume(self) -> None:
        while True:  # Celery outlasts a lost connection, but ends at any other error, such as a full disk.
            with surviving():
                self._app.WorkController(
                    pool_cls="solo", without_gossip=True, without_mingle=True, without_heartbeat=True
                ).start()
            time.sleep(_RESTART_S)

    def _purge(self, role: WorkerRole) -> None:
        with self._app.connection_for_write() as connection:
            self._queues[role](connection.default_channel).purge()

    def _publish(self) -> None:
        while True:
            pending = {self._pending.get()}
            while not self._pending.empty():
                pending.add(self._pending.get())
            for role, news in pending:
                try:
                    self.send(role, news)
                except BaseException as error:  # Each transport has errors of its own.
                    _log.warning("the broker took no message, so workers will be slower to start: %s", error)
            time.sleep(_GATHER_S)  # A burst of submissions then makes few messages.
