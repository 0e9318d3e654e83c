"""Prometheus metrics, read from the database at each scrape. They name no team."""

import itertools
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from mkb.errors import MkbError
from mkb.farm.accounts.teams import authenticate
from mkb.farm.fleet.fleet import Fleet
from mkb.farm.fleet.vitals import Vital, latest_vitals
from mkb.farm.queue.notifier import ROLES
from mkb.farm.schema import ENDED, DeviceState
from mkb.farm.settings import FarmSettings
from mkb.farm.storage import counters
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import CounterRow, JobRow
from mkb.judge.evaluation import Status

_COUNTERS: dict[counters.Counter, tuple[str, str]] = {
    "jobs": ("state", "Jobs that have ended."),
    "verdicts": ("status", "Evaluations, by verdict."),
    "races": (
        "outcome",
        "Timed kernels, by whether their whole interval is faster than the engine, slower, or neither.",
    ),
    "retries": ("reason", "Tries that a fault cut short, and that were repeated."),
    "device_seconds": ("device", "Time that devices spent on jobs."),
    "model_tokens": ("model", "Tokens sent to and received from models."),
    "model_usd": ("model", "Dollars spent on models whose price is known."),
}
_HISTOGRAMS: dict[counters.Histogram, str] = {
    "queue_wait_seconds": "Time that jobs waited for a stage.",
    "stage_seconds": "Time that a stage took.",
}
_VITALS: dict[Vital, str] = {
    "battery_celsius": "The temperature of a phone's battery.",
    "cpu_celsius": "The temperature of a phone's hottest core.",
    "battery_percent": "A phone's charge.",
    "thermal_status": "Android's thermal status, which is 0 unless the phone is throttled.",
}


def check_scraper(tx: Transaction, settings: FarmSettings, token: str) -> None:
    """Admits an admin's token, and the scraper's. The scraper's belongs to no team, so no other route takes it."""
    scrapers = settings.metrics_token
    if scrapers and secrets.compare_digest(token.encode(), scrapers.get_secret_value().encode()):
        return
    if not ((caller := authenticate(tx, token)) and caller.admin):
        raise MkbError(
            "forbidden" if caller else "unauthorized",
            "/metrics needs an admin's token, or the API's MKB_METRICS_TOKEN, as `Authorization: Bearer TOKEN`",
        )


@dataclass(frozen=True)
class FarmMetrics(Collector):
    tx: Transaction

    def collect(self) -> Iterator[Metric]:
        fleet = Fleet(self.tx, None)
        return itertools.chain(self._queues(), self._fleet(fleet), self._vitals(), self._totals(fleet))

    def _queues(self) -> Iterator[Metric]:
        waiting = select(JobRow.stage, func.count(), func.min(JobRow.since)).where(JobRow.state == "queued")
        lines = {stage: (size, since) for stage, size, since in self.tx.execute(waiting.group_by(JobRow.stage))}
        running = Counter(self.tx.scalars(select(JobRow.stage).where(JobRow.state == "running")))
        depth = GaugeMetricFamily("mkb_queue_depth", "Jobs waiting for a stage.", labels=["stage"])
        oldest = GaugeMetricFamily("mkb_queue_oldest_seconds", "The longest present wait.", labels=["stage"])
        busy = GaugeMetricFamily("mkb_jobs_running", "Jobs in a stage.", labels=["stage"])
        for stage in ROLES:
            size, since = lines.get(stage, (0, self.tx.now))
            depth.add_metric([stage], size)
            oldest.add_metric([stage], max(0, self.tx.now - since))
            busy.add_metric([stage], running[stage])
        yield from (depth, oldest, busy)

    def _fleet(self, fleet: Fleet) -> Iterator[Metric]:
        workers = GaugeMetricFamily("mkb_workers_online", "Workers that are online.", labels=["role"])
        for role in ROLES:
            workers.add_metric([role], len(fleet.online_workers(role)))
        devices = GaugeMetricFamily("mkb_device_state", "1 for a device's state.", labels=["device", "model", "state"])
        for device, state in itertools.product(fleet.describe_devices(), get_args(DeviceState)):
            devices.add_metric([device.name, device.device.model, state], device.state == state)
        yield from (workers, devices)

    def _vitals(self) -> Iterator[Metric]:
        phones = latest_vitals(self.tx)
        for name, about in _VITALS.items():
            gauge = GaugeMetricFamily(f"mkb_phone_{name}", about, labels=["device"])
            for phone, vitals in phones.items():
                if name in vitals:
                    gauge.add_metric([phone], vitals[name])
            yield gauge

    def _totals(self, fleet: Fleet) -> Iterator[Metric]:
        rows: dict[str, dict[str, list[CounterRow]]] = defaultdict(lambda: defaultdict(list))
        for metric, labels in _foreseen(fleet).items():
            rows[metric].update({label: [] for label in labels})
        for row in self.tx.scalars(select(CounterRow).order_by(CounterRow.label)):
            rows[row.metric][row.label].append(row)
        for name, (label, about) in _COUNTERS.items():
            counter = CounterMetricFamily(f"mkb_{name}", about, labels=[label])
            for value, parts in rows[name].items():
                counter.add_metric([value], sum(part.total for part in parts))
            yield counter
        for measure, about in _HISTOGRAMS.items():
            histogram = HistogramMetricFamily(f"mkb_{measure}", about, labels=["stage"])
            for stage, parts in rows[measure].items():
                bounds = enumerate([*(str(float(bound)) for bound in counters.BUCKETS_S), "+Inf"])
                buckets = [(bound, sum(p.count for p in parts if p.bucket <= index)) for index, bound in bounds]
                histogram.add_metric([stage], buckets, sum(part.total for part in parts))
            yield histogram


def _foreseen(fleet: Fleet) -> dict[counters.Counter | counters.Histogram, Iterable[str]]:
    """Returns the labels to show as zero before their first count, which Prometheus would otherwise miss."""
    models = [model for agent in fleet.online_workers("agent") for model in agent.models]
    return {
        "jobs": ENDED,
        "verdicts": get_args(Status),
        "races": ("faster", "level", "slower"),
        "retries": ["worker_lost"],
        "device_seconds": [device.name for device in fleet.online_devices()],
        "model_tokens": models,
        "model_usd": models,
        "queue_wait_seconds": ROLES,
        "stage_seconds": ROLES,
    }
