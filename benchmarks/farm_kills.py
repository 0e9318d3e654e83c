"""Sends jobs through a farm whose parts are killed at random. Run: python -m benchmarks.farm_kills"""

import logging
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import typer

from benchmarks.farm_rig import private_farm, verdict
from tests.farm.rig import Farm, Postgres, Redis
from tests.support import RELU, relu_kernel, relu_task

KERNELS = {
    "correct": RELU,
    "wrong_result": "for (int64_t i = 0; i < n; ++i) y[i] = x[i];",
    "crashed": "__builtin_trap();",
    "compile_error": "nothing;",
}
# Most kernels crash, since a crash passes through both workers for a sixth of what the other verdicts cost.
TURNS = ("correct", "wrong_result", "compile_error", *["crashed"] * 7)
# Builders keep only a large source's build in their cache, and this benchmark is not about compiling.
PADDING = "// " + "." * (40 << 10)
PROCESSES = ("api", "builder1", "builder2", "device1", "device2")


def wreak(farm: Farm, servers: dict[str, Postgres | Redis], pause: float, seed: int, done: threading.Event) -> Counter:
    chance, blows = random.Random(seed), Counter()
    while not done.wait(chance.uniform(0, 2 * pause)):
        victim = chance.choice([*PROCESSES, *servers, "flush"])
        if victim in PROCESSES:
            farm.kill(victim)
            farm.spawn(victim)
        elif victim == "flush":
            servers["redis"].client.flushall()
        else:
            servers[victim].stop()
            servers[victim].start()
        blows[victim.rstrip("12")] += 1
    return blows


def main(jobs: int = 5000, pause: float = 4, seed: int = 0) -> None:
    """Checks that every job is recorded once. `pause` is the mean number of seconds between kills."""
    logging.disable(logging.WARNING)  # The client would report every wait for a worker to come back.
    with private_farm(MKB_LEASE_SECONDS="4") as (farm, postgres, broker), ThreadPoolExecutor(13) as pool:
        farm.start(*PROCESSES)
        tiny = relu_task().model_copy(update={"other_cases": ()})
        task = farm.http.post("tasks", json=tiny.model_dump(mode="json")).json()["id"]
        farm.client.wait(farm.client.submit(task, relu_kernel()))

        def one(number: int) -> str:
            expected = TURNS[number % len(TURNS)]
            kernel = relu_kernel(KERNELS[expected], top=PADDING)
            job = farm.client.wait(farm.client.submit(task, kernel, seed=number))
            # Each job has a seed of its own, so another job's result would show.
            is_right = job.status == expected and job.result.seed == number
            return expected if is_right else f"UNEXPECTED {job.state}: {job.error or job.status}"

        done, start = threading.Event(), time.monotonic()
        blows = pool.submit(wreak, farm, {"postgres": postgres, "redis": broker}, pause, seed, done)
        try:
            outcomes = Counter(pool.map(one, range(jobs)))
        finally:
            done.set()
        seconds = time.monotonic() - start
        print(f"{seconds:.0f} s, or {seconds / jobs:.2f} s a job, with these kills: {dict(blows.result())}")

        ((stored, retried),) = farm.sql("SELECT count(*) - 1, count(*) FILTER (WHERE attempt > 2) FROM jobs")
        ((endings,),) = farm.sql("SELECT count(*) - 1 FROM events WHERE state NOT IN ('queued', 'running')")
        ((verdicts,),) = farm.sql("SELECT sum(count) - 1 FROM tallies WHERE metric = 'verdicts'")
        measured = f"{dict(outcomes)}; {stored} stored, {endings} endings, {verdicts} verdicts, {retried} tried again"
        met = sum(outcomes[status] for status in KERNELS) == stored == endings == verdicts == jobs
        raise typer.Exit(not verdict(f"{jobs} jobs", measured, "each recorded once", met))


if __name__ == "__main__":
    typer.run(main)
