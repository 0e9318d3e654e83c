"""Times requests for a leaderboard, with 100,000 evaluations stored: python -m benchmarks.leaderboard [--sqlite]

The evaluations are made up, and all on one board, where 50 teams have each tried every task. The scorer is real.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import httpx
from sqlalchemy import insert, select, text

from benchmarks.farm_rig import private_farm, verdict
from mkb import Kernel
from mkb.farm.accounts import teams
from mkb.farm.storage import content
from mkb.farm.storage.tables import JobRow
from mkb.tasks import catalog
from tests.farm.rig import Farm
from tests.web.lab import Lab, csrf_in, evaluation

EVALUATIONS, TEAMS, RUNS, REQUESTS, GOAL_MS = 100_000, 50, 20, 40, 200


def made_up_jobs(team_ids: list[int], sources: list[str]) -> Iterator[dict[str, object]]:
    """Yields jobs for each team and task: a compile error, some correct kernels, and a recheck of the fastest."""
    draw, pairs = random.Random(0), [(team, task) for team in team_ids for task in catalog.listings()]
    times = {"kernel_quantiles_us": range(1, 22), "baseline_quantiles_us": range(1, 22)}
    for index, (team, task) in enumerate(pairs):
        count = EVALUATIONS // len(pairs) + (index < EVALUATIONS % len(pairs))
        speedups = [None, *sorted(draw.lognormvariate(0, 0.5) for _ in range(count - 2))]
        previous = None
        for number, speedup in enumerate([*speedups, speedups[-1]]):
            result = evaluation(task, speedup, spread=0.02, status="correct" if speedup else "compile_error", **times)
            yield {
                "recheck_of": previous if number == len(speedups) else None,
                "id": (previous := uuid.uuid4().hex),
                "source": sources[min(number, len(speedups) - 1)],
                "team_id": team,
                "task": task,
                "kind": "evaluation",
                "target": "host",
                "order": "{}",
                "state": "done",
                "stage": "device",
                "status": result.status,
                "result": result.model_dump_json(),
                **dict.fromkeys(("created_at", "since", "finished_at"), time.time()),
            }


def fill(lab: Lab) -> None:
    kernels = [Kernel.from_source(f"int kernel = {number};") for number in range(100)]
    for number in range(RUNS):
        lab.run("team 0", {task: [1 + number / 10] for task in catalog.listings()}, iterations=number + 1)
    for number in range(TEAMS):
        lab.token(f"team {number}")
    with lab.database.write() as tx:
        team_ids = [team.id for team in teams.all_teams(tx) if team.name.startswith("team")]
        content.put_kernels(tx, team_ids[0], kernels)
    # On a farm, a recheck exists only once its original has been scored.
    jobs = sorted(made_up_jobs(team_ids, [kernel.hash for kernel in kernels]), key=lambda job: bool(job["recheck_of"]))
    with lab.database.write() as tx:
        for start in range(0, len(jobs), 1000):
            tx.connection().execute(insert(JobRow), jobs[start : start + 1000])
    analyse(lab)
    started = time.perf_counter()
    lab.score()
    print(f"Scoring them all from nothing, as after an upgrade: {time.perf_counter() - started:.0f} s", flush=True)
    with lab.database.write() as tx:
        assert not tx.scalar(select(JobRow.number).where(JobRow.scored_at.is_(None)).limit(1))
    analyse(lab)


def analyse(lab: Lab) -> None:
    """Updates PostgreSQL's statistics, as it would itself had the rows come over time. SQLite never does so."""
    with lab.database.write() as tx:
        if tx.connection().dialect.name == "postgresql":
            tx.execute(text("ANALYZE"))


def timed(what: str, client: httpx.Client, path: str) -> bool:
    times = [client.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(REQUESTS)]
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    return verdict(what, f"median {median:.0f} ms, p95 {p95:.0f} ms", f"p95 under {GOAL_MS} ms", p95 < GOAL_MS)


def measure(farm: Farm) -> bool:
    (board,) = farm.http.get("leaderboards").json()
    route = f"leaderboards/{board['id']}"
    shown = farm.http.get(route).json()
    assert (board["evaluations"], len(shown["teams"]), len(shown["solvers"])) == (EVALUATIONS, TEAMS, RUNS)
    assert {record["task"] for record in shown["records"]} == set(catalog.listings())
    browser = httpx.Client(base_url=farm.url, timeout=120, trust_env=False)
    browser.post("/sign-in", data={"token": farm.token, "csrf": csrf_in(browser.get("/sign-in"))})
    requests = [("JSON", farm.http, route), ("CSV", farm.http, f"{route}/teams.csv"), ("The page", browser, "/")]
    met = [timed(*request) for request in requests]
    return all(met)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sqlite", action="store_true", help="in place of PostgreSQL")
    with ExitStack() as stack:
        if parser.parse_args().sqlite:
            farm = stack.enter_context(Farm(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        else:
            farm, _, _ = stack.enter_context(private_farm())
        with Lab(farm.settings.database_url, farm.settings.broker_url) as lab:
            fill(lab)
        return measure(farm.start("api", flags=["--no-workers"]))


if __name__ == "__main__":
    sys.exit(not main())
