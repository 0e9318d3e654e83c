"""Stores the latest temperature and charge of each phone."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, get_args

from sqlalchemy import select

from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import VitalRow

Vital = Literal["battery_celsius", "cpu_celsius", "battery_percent", "thermal_status"]
VITALS: tuple[Vital, ...] = get_args(Vital)

_STALE_S = 1800  # A phone is not read while it has a job, and a job may take this long.


def record_vitals(tx: Transaction, device: str, readings: Mapping[Vital, float | None]) -> None:
    for name, value in readings.items():
        if value is not None:
            tx.upsert(VitalRow, {"device": device, "name": name, "value": value, "read_at": tx.now})


def latest_vitals(tx: Transaction) -> dict[str, dict[str, float]]:
    """Returns each device's recent readings, by the device's name."""
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for row in tx.scalars(select(VitalRow).where(VitalRow.read_at > tx.now - _STALE_S)):
        found[row.device][row.name] = row.value
    return dict(found)
