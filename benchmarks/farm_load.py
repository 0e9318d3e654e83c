"""Measures how fast a full farm takes, hands out and lists jobs. Run: python -m benchmarks.farm_load"""

import http.client
import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import typer
from sqlalchemy import text

from benchmarks.farm_rig import private_farm, verdict
from mkb.farm.queue import transitions
from mkb.farm.storage.tables import DeviceRow, JobRow
from mkb.judge.findings import Findings
from mkb.kernels.library import library_kernel
from mkb.services.builder.main import BuildWorker
from mkb.services.device_worker.runner import consumer_for
from mkb.system.sandbox import ALL_GUARDS
from tests.farm.rig import Farm
from tests.support import relu_source

TEAMS = 10
CONNECTIONS = 16
LISTINGS = ("", "state=queued", "state=done", "state=failed", "status=crashed", "task=erf_gelu_encoder", "kind=run")


def fill(farm: Farm, queued: int, done: int) -> DeviceRow:
    """Fills the farm with copies of one real job, and returns the farm's device.

    Half of the queued jobs wait for a builder, and half for the device.
    """
    farm.start("api", "builder", "device")
    farm.client.wait(farm.client.submit("erf_gelu_encoder", library_kernel("Erf")))
    farm.kill("builder")
    farm.kill("device")
    for number in range(1, TEAMS):
        farm.new_team(f"team {number}")
    with farm.database.write() as tx:
        sizes = {"queued": queued, "done": done, "teams": TEAMS}
        tx.execute(text(Path(__file__).with_name("farm_fill.sql").read_text()), sizes)
        return tx.get_one(DeviceRow, "host@device")


def submit(farm: Farm, numbers: range) -> None:
    # The standard library's client leaves the most processor time to the farm.
    connection = http.client.HTTPConnection(farm.url.removeprefix("http://"))
    headers, source = {"Authorization": f"Bearer {farm.token}", "Content-Type": "application/json"}, relu_source()
    for number in numbers:
        body = json.dumps({"task": "erf_gelu_encoder", "files": {"kernel.cpp": f"{source}// {number}"}})
        connection.request("POST", "/v1/evaluations", body.encode(), headers | {"Idempotency-Key": str(number)})
        response = connection.getresponse()
        assert (response.read() and response.status) == 202


def claim(farm: Farm, consumer: transitions.Consumer) -> JobRow | None:
    with farm.database.write() as tx:
        return transitions.claim(tx, consumer, "benchmark", 600)


def release(farm: Farm, job: JobRow) -> None:
    with farm.database.write() as tx:
        transitions.finish(tx, transitions.held(tx, job), Findings())


def p95(step: Callable[[], object], samples: int, after: Callable[..., object] = bool) -> float:
    times = []
    for _ in range(samples):
        start = time.perf_counter()
        result = step()
        times.append(1000 * (time.perf_counter() - start))
        after(result)
    return statistics.quantiles(times, n=20)[-1]


def main(queued: int = 10_000, done: int = 100_000, submissions: int = 2000, samples: int = 100) -> None:
    with private_farm() as (farm, _, _):
        device = fill(farm, queued, done)
        builder = BuildWorker(compilers={device.platform: "any"}, forms=("portable", "mnn"), guards=ALL_GUARDS)
        consumers = {"a builder": transitions.Consumer("builder", builder.takes), "a device": consumer_for(device)}
        claims = {
            name: p95(partial(claim, farm, consumer), samples, partial(release, farm))
            for name, consumer in consumers.items()
        }

        admin = farm.http_as(farm.new_team("admin", admin=True))
        lists = {
            f"{who} /jobs?{query}": p95(lambda h=client, q=query: h.get(f"jobs?{q}").raise_for_status(), samples)
            for who, client in (("a team's", farm.http), ("an admin's", admin))
            for query in LISTINGS
        }

        start = time.perf_counter()
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(partial(submit, farm), (range(n, submissions, CONNECTIONS) for n in range(CONNECTIONS))))
        rate = submissions / (time.perf_counter() - start)

    print(f"With {queued:,} jobs queued and {done:,} done:")
    met = [
        verdict(
            f"submissions, by one team over {CONNECTIONS} connections",
            f"{rate:.0f} a second",
            "at least 200",
            rate >= 200,
        )
    ]
    for what, times in (("claiming", claims), ("listing", lists)):
        worst = max(times, key=times.__getitem__)
        measured = f"{min(times.values()):.1f} to {times[worst]:.1f} ms, the slowest for {worst}"
        met.append(verdict(f"{what} at p95", measured, "under 50 ms", times[worst] < 50))
    raise typer.Exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
