"""The latest temperature and charge of each phone. They stand among the tallies, with the time in place of a count."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, get_args

from sqlalchemy import select

from mkb.farm.database import Transaction
from mkb.farm.tables import TallyRow

Vital = Literal["battery_celsius", "cpu_celsius", "battery_percent", "thermal_status"]
VITALS: tuple[Vital, ...] = get_args(Vital)

_STALE_S = 1800  # A phone is not read while it has a job, and that is the longest that one may take.


def record_vitals(tx: Transaction, device: str, readings: Mapping[Vital, float | None]) -> None:
    for name, value in readings.items():
        if value is not None:
            tx.upsert(TallyRow, {"metric": name, "label": device, "bucket": 0, "count": int(tx.now), "total": value})


def latest_vitals(tx: Transaction) -> dict[str, dict[str, float]]:
    """By device, what it has lately reported."""
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for row in tx.scalars(select(TallyRow).where(TallyRow.metric.in_(VITALS), TallyRow.count > tx.now - _STALE_S)):
        found[row.label][row.metric] = row.total
    return dict(found)
