"""Once the API has answered 202, a job ends with one result."""

import os
import signal
import threading
import uuid

import pytest

from mkb import Kernel
from mkb.farm.queue.notifier import ROLES
from mkb.farm.queue.transitions import MAX_TRIES
from tests.farm.rig import ENDLESS, Farm, Redis, alive, descendants, process_named
from tests.scripted_model import ScriptedModel, fenced
from tests.support import relu_kernel, relu_source, relu_task, wait_until

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def model():
    with ScriptedModel(fenced(relu_source())) as server:
        yield server


@pytest.fixture(scope="module")
def variables(model):
    keys = {"OPENAI_API_BASE": model.url, "OPENAI_API_KEY": "the-operator's"}
    return {"MKB_LEASE_SECONDS": "8", "MKB_MODELS": "openai/scripted", **keys}


@pytest.fixture(scope="module")
def shared_farm(tmp_path_factory, postgres, broker, variables):
    with Farm(tmp_path_factory.mktemp("farm"), postgres, broker, **variables) as farm:
        yield farm


@pytest.fixture(scope="module")
def shared_embedded(tmp_path_factory, variables):
    with Farm(tmp_path_factory.mktemp("embedded"), **variables) as farm:
        yield farm


@pytest.fixture
def farm(shared_farm):
    return shared_farm.start_all()


@pytest.fixture(params=["shared_farm", "shared_embedded"], ids=["postgres", "embedded"])
def either(request):
    return request.getfixturevalue(request.param).start_all()


def frozen_in(farm, stage):
    """A job, and the worker that has been frozen while it held it."""
    while True:
        # A build that is in the cache would be over before it was seen.
        job_id = farm.client.submit(relu_task(), relu_kernel(top=f"// {uuid.uuid4()}" * (stage == "builder")))
        wait_until(lambda job_id=job_id: farm.holder(job_id, stage) or farm.endings(job_id))
        if pid := farm.holder(job_id, stage):
            os.kill(pid, signal.SIGSTOP)
            if farm.holder(job_id, stage):
                return job_id, pid
            os.kill(pid, signal.SIGCONT)


def replace(farm, role, job_id):
    """Kills the job's worker. Only the test of a worker that wakes waits for a lease to pass by itself."""
    pid = farm.holder(job_id, role)
    if farm.embedded:  # `mkb serve` starts another by itself.
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not alive(pid))
    else:
        farm.kill(role)
    farm.end_lease(job_id)
    farm.start_all()


def log_of(farm, job_id):
    return "\n".join(event["message"] for event in farm.http.get(f"jobs/{job_id}/log").json())


def assert_one_result(farm, job_id):
    job = farm.client.wait(job_id)
    assert job.state == "done", job.error
    assert job.result.status == "correct"
    assert farm.endings(job_id) == ["done"]


@pytest.mark.parametrize("role", ["builder", "device"])
def test_a_job_outlives_its_worker(either, role):
    job_id, pid = frozen_in(either, role)
    children = descendants(pid)
    replace(either, role, job_id)
    assert_one_result(either, job_id)
    assert "died or stopped answering" in log_of(either, job_id)
    wait_until(lambda: not any(map(alive, children)))


def test_a_run_goes_on_from_its_last_step_when_its_worker_is_killed(either, model):
    killed, answer = threading.Event(), fenced(relu_source())
    model.requests.clear()
    model.answers = [answer, lambda _: killed.wait() and answer, answer]
    run_id = either.client.start_run("oneshot", [relu_task()], model="openai/scripted", samples=2)
    wait_until(lambda: len(model.requests) == 2)
    replace(either, "agent", run_id)
    killed.set()

    report = either.client.wait(run_id).result
    assert (report.complete, report.pass_at_k["1"], report.usage.replies) == (True, 1, 2)
    assert len(model.requests) == 3  # Only the reply that never arrived was asked for again.
    assert either.endings(run_id) == ["done"]


def test_jobs_and_their_clients_outlive_the_api(either):
    ids = [either.client.submit(relu_task(), relu_kernel()) for _ in range(2)]
    events = either.client.follow(ids[1])
    first, started_by_it = next(events), descendants(either.processes["api"].pid)
    either.kill("api")
    wait_until(lambda: not any(map(alive, started_by_it)))
    either.spawn("api", MKB_MODELS="")  # An agent worker with no model starts in a fifth of the time.

    events = [first, *events]
    assert [event.number for event in events] == list(range(1, len(events) + 1))
    assert events[-1].state == "done"
    for job_id in ids:
        assert_one_result(either, job_id)
    if either.embedded:
        either.kill("api", signal.SIGTERM)


def test_a_worker_that_wakes_after_its_lease_changes_nothing(farm):
    job_id, pid = frozen_in(farm, "device")
    farm.start("device2")
    assert_one_result(farm, job_id)
    recorded = farm.client.job(job_id)
    assert recorded.device == "host@device2"

    os.kill(pid, signal.SIGCONT)
    wait_until(lambda: any(line.get("job") == job_id and "dropped" in line["message"] for line in farm.log("device")))
    assert farm.client.job(job_id) == recorded
    farm.kill("device2", signal.SIGTERM)


def test_jobs_end_while_redis_is_flushed_and_down(farm, broker):
    ids = [farm.client.submit(relu_task(), relu_kernel())]
    broker.client.flushall()
    ids.append(farm.client.submit(relu_task(), relu_kernel()))
    broker.stop()
    try:
        ids.append(farm.client.submit(relu_task(), relu_kernel()))
        for job_id in ids:
            assert_one_result(farm, job_id)
    finally:
        broker.start()


def test_messages_wake_workers_even_after_redis_has_restarted(tmp_path, postgres):
    # With so long a lease, a worker looks by itself only every 450 s.
    with Redis() as private, Farm(tmp_path, postgres, private, MKB_LEASE_SECONDS="3600") as farm:
        farm.start("api", "builder", "device")
        private.stop()
        private.start()
        wait_until(lambda: private.client.pubsub_numpat() == 2)
        job_id = farm.client.submit(relu_task(), relu_kernel())
        assert wait_until(lambda: farm.endings(job_id)) == ["done"]


def test_duplicate_messages_run_nothing_twice(farm):
    job_id = farm.client.submit(relu_task(), relu_kernel())
    while not farm.endings(job_id):
        for role in ROLES:
            farm.notifier.send(role, "work")
        farm.http.get(f"jobs/{job_id}", params={"wait": 0.1})
    assert_one_result(farm, job_id)
    log = log_of(farm, job_id)
    assert log.count("taken by") - log.count("tried again") == 2


def test_a_job_outlives_a_crash_of_postgres(farm, postgres):
    job_id, pid = frozen_in(farm, "device")
    postgres.stop()
    try:
        os.kill(pid, signal.SIGCONT)
        refused = farm.http.get(f"jobs/{job_id}")
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "database_unavailable")
        assert farm.http.get(f"{farm.url}/healthz").status_code == 503
    finally:
        postgres.start()
    assert_one_result(farm, job_id)
    assert all(process.poll() is None for process in farm.processes.values())


def test_a_job_that_kills_its_worker_every_time_fails_with_the_reason(farm):
    job_id = farm.client.submit(relu_task(), ENDLESS, timeout=120)
    for attempt in range(MAX_TRIES):
        pid = farm.processes["device"].pid
        farm.wait_without_pauses(lambda: farm.holder(job_id, "device"))
        kernel = process_named(pid, "runner")
        if attempt < MAX_TRIES - 1:  # The process that judges it dies, and in the end the whole worker.
            os.kill(next(iter(descendants(pid))), signal.SIGSEGV)
        else:
            replace(farm, "device", job_id)
        wait_until(lambda kernel=kernel: not alive(kernel))
        wait_until(lambda tries=attempt + 1: log_of(farm, job_id).count(" because ") >= tries)
    job = farm.client.wait(job_id)
    assert (job.state, job.result, job.error.code) == ("failed", None, "worker_lost")
    assert f"gave up after {MAX_TRIES} tries" in job.error.message
    assert "Segmentation fault" in log_of(farm, job_id)


def test_cancelling_stops_the_compiler(farm):
    job_id = farm.client.submit(relu_task(), Kernel.from_source('#include <regex>\nstd::regex slow("a+");'))
    pid = farm.processes["builder"].pid
    process_named(pid, "confine")
    tools = wait_until(
        lambda: [child for child, name in descendants(pid).items() if name.startswith(("cc1plus", "clang"))]
    )
    os.kill(tools[0], signal.SIGSTOP)  # Now it cannot finish, and its own limit is a minute away.
    farm.client.cancel(job_id)
    wait_until(lambda: not alive(tools[0]), seconds=45)


def test_a_worker_that_is_stopped_gives_its_job_back(farm):
    job_id = farm.client.submit(relu_task(), ENDLESS, timeout=120)
    kernel = process_named(farm.processes["device"].pid, "runner")
    assert farm.kill("device", signal.SIGTERM) == 0
    job = farm.client.job(job_id)
    assert job.state == "queued"
    assert "no device worker offers 'host'" in job.waiting
    wait_until(lambda: not alive(kernel), seconds=60)
    farm.client.cancel(job_id)
