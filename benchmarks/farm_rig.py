"""The parts that the farm's benchmarks share: a private farm on PostgreSQL and Redis, and a way to print a result."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.farm.rig import Farm, Postgres, Redis


@contextmanager
def private_farm(**variables: str) -> Iterator[tuple[Farm, Postgres, Redis]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres(fsync=True) as postgres,
        Redis() as broker,
        Farm(Path(folder), postgres, broker, **variables) as farm,
    ):
        yield farm, postgres, broker


def verdict(what: str, measured: str, goal: str, met: bool) -> bool:
    print(f"{what}: {measured} (goal: {goal}) {'ok' if met else 'MISSED'}", flush=True)
    return met
