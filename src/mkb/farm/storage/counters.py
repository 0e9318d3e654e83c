"""Counts for /metrics. They are committed with the changes that they count, so workers need no port of their own."""

import bisect
from typing import Literal

from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import CounterRow

Counter = Literal["jobs", "verdicts", "races", "retries", "device_seconds", "model_tokens", "model_usd"]
Histogram = Literal["queue_wait_seconds", "stage_seconds"]

# Rows hold indexes into this tuple, so it may grow only at the end.
BUCKETS_S = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)


def count(tx: Transaction, metric: Counter, label: str, amount: float = 1) -> None:
    tx.accumulate(CounterRow, {"metric": metric, "label": label, "bucket": 0}, count=1, total=amount)


def observe(tx: Transaction, metric: Histogram, label: str, seconds: float) -> None:
    key = {"metric": metric, "label": label, "bucket": bisect.bisect_left(BUCKETS_S, seconds)}
    tx.accumulate(CounterRow, key, count=1, total=seconds)
