"""Measures what idle event streams cost other requests. Run: python -m benchmarks.farm_streams"""

import http.client
import socket
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import typer

from benchmarks.farm_rig import private_farm, verdict
from mkb.farm.accounts.teams import team_named
from mkb.farm.queue import intake
from mkb.farm.schema import EvaluationRequest
from mkb.services.api.connections import allow_many_connections
from tests.farm.rig import Farm

REQUEST = EvaluationRequest(task="erf_gelu_encoder", files={"kernel.cpp": ""})
PAUSE_S = 0.01  # Between requests, which keeps them within a team's quota.


def queued_jobs(farm: Farm, team: str, count: int) -> list[str]:
    with farm.database.write() as tx:
        jobs = intake.submit(tx, team_named(tx, team), [intake.Submission(REQUEST)] * count)
        for job in jobs:
            job.stranded_at = tx.now  # Or the farm would add an event to each job, saying that no worker can take it.
        return [job.id for job in jobs]


@contextmanager
def following(farm: Farm, token: str, job_ids: list[str]) -> Iterator[None]:
    """Keeps a stream open on each job, and checks at the end that the farm has closed none."""
    url = httpx.URL(farm.url)
    with ExitStack() as stack:
        streams = [stack.enter_context(socket.create_connection((url.host, url.port), 60)) for _ in job_ids]
        for stream, job_id in zip(streams, job_ids, strict=True):
            head = f"GET /v1/jobs/{job_id}/events HTTP/1.1\r\nHost: farm\r\nAuthorization: Bearer {token}\r\n\r\n"
            stream.sendall(head.encode())
        for stream in streams:
            received = b""
            while b"submitted by" not in received:
                received += (part := stream.recv(4096))
                assert part, received
        yield
        for stream in streams:
            stream.setblocking(False)
            with suppress(BlockingIOError):
                while True:
                    part = stream.recv(4096)
                    assert part[-7:] not in (b"", b"\r\n0\r\n\r\n"), "a stream has ended"


def latencies(farm: Farm, job_id: str, seconds: float) -> list[float]:
    """Returns the milliseconds of requests for a list of jobs and for one job, made one after another."""
    times, deadline = [], time.monotonic() + seconds
    with closing(http.client.HTTPConnection(farm.url.removeprefix("http://"))) as connection:
        while time.monotonic() < deadline:
            path, start = "/v1/jobs" if len(times) % 2 else f"/v1/jobs/{job_id}", time.perf_counter()
            connection.request("GET", path, headers={"Authorization": f"Bearer {farm.token}"})
            response = connection.getresponse()
            assert (response.read() and response.status) == 200
            times.append(1000 * (time.perf_counter() - start))
            time.sleep(PAUSE_S)
    return times


def main(streams: int = 1000, seconds: float = 16) -> None:
    """One team follows as many queued jobs as `streams`, and another team's requests are timed for `seconds`.

    The default is long enough for every stream to be sent its keep-alive. The idle farm is timed before and after.
    """
    allow_many_connections()
    with private_farm() as (farm, _, _):
        follower = farm.new_team("follower")
        followed, (own,) = queued_jobs(farm, "follower", streams), queued_jobs(farm, "lab", 1)
        farm.start("api")
        latencies(farm, own, 1)
        idle = latencies(farm, own, seconds / 4)
        with following(farm, follower, followed):
            loaded = latencies(farm, own, seconds)
        latencies(farm, own, 1)
        idle += latencies(farm, own, seconds / 4)

    (median, p95), (idle_median, idle_p95) = (statistics.quantiles(times, n=20)[9::9] for times in (loaded, idle))
    measured = f"{median:.1f} ms against {idle_median:.1f} ms idle; at p95, {p95:.1f} against {idle_p95:.1f}"
    met = verdict(f"median latency with {streams:,} streams open", measured, "under twice", median < 2 * idle_median)
    raise typer.Exit(not met)


if __name__ == "__main__":
    typer.run(main)
