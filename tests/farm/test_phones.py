import pytest

from mkb.services.device_worker.phones import LastingProblems
from tests.farm.rig import Farm
from tests.support import relu_kernel, relu_task, wait_until

MODEL = "Stand-in One (Loopback 1)"


@pytest.fixture
def farm(tmp_path, postgres, broker, new_phone):
    with Farm(tmp_path, postgres, broker) as farm:
        farm.spawn("device", ["--target", "android"])
        yield farm.start("api", "builder")


def info(farm, phone):
    return next((row for row in farm.http.get("devices").json() if row["target"] == phone.target), {})


def wait_for(farm, phone, state):
    wait_until(lambda: info(farm, phone).get("state") == state, seconds=300)


def submit(farm, target=MODEL):
    return farm.client.submit(relu_task(), relu_kernel(), target=target)


def ended(farm, job_id):
    wait_until(lambda: farm.endings(job_id), seconds=300)
    return farm.http.get(f"jobs/{job_id}").json()


@pytest.mark.system
def test_every_job_has_one_result_though_a_phone_is_lost_in_the_middle_of_one(farm, new_phone):
    lost, steady = new_phone(), new_phone()
    for phone in (lost, steady):
        wait_for(farm, phone, "idle")
    assert (lost.jobs, steady.jobs) == (1, 1)  # Their checks.
    for phone in (lost, steady):
        phone.set_heat(1)  # So that each is holding a job at the same time.
    lost.on_job = lost.unplug

    job_ids = [submit(farm) for _ in range(4)]
    for phone in (lost, steady):
        wait_for(farm, phone, "busy")
    for phone in (lost, steady):
        phone.set_heat(0)

    for job_id in job_ids:
        result = ended(farm, job_id)["result"]
        assert (result["status"], result["target"], result["speedup"]) == ("correct", steady.target, None)
        assert farm.endings(job_id) == ["done"]
    assert lost.jobs == 2
    wait_for(farm, lost, "offline")

    lost.on_job = lambda: None
    waiting = submit(farm, lost.target)
    lost.plug_in()
    assert ended(farm, waiting)["result"]["target"] == lost.target
    assert lost.jobs == 4  # It was checked again first.


@pytest.mark.system
def test_a_phone_that_keeps_failing_is_quarantined_and_an_admin_resumes_and_drains_it(farm, new_phone):
    phone = new_phone()
    phone.full = True
    farm.wait_without_pauses(lambda: info(farm, phone).get("state") == "quarantined")
    job_id = submit(farm)

    assert "free some room" in farm.command_json("admin", "devices")[0]["problem"]
    assert [team["name"] for team in farm.command_json("admin", "teams")] == ["lab"]

    phone.full = False
    named = {"devices": [f"{phone.target}@device"]}
    assert farm.command_json("admin", "resume", phone.target) == named
    assert ended(farm, job_id)["result"]["status"] == "correct"

    assert farm.command_json("admin", "drain", phone.target) == named
    job_id = submit(farm)
    assert "is drained" in wait_until(lambda: farm.http.get(f"jobs/{job_id}").json()["waiting"])
    assert info(farm, phone)["state"] == "drained"


def test_a_phones_problem_is_reported_once_it_has_lasted_and_not_while_the_phone_connects():
    problems = LastingProblems()
    looks = [{"offline"}, set(), {"offline"}, {"unauthorized"}, {"unauthorized"}, {"unauthorized"}]
    reported = [problems.to_report(found, 10 * number) for number, found in enumerate(looks)]
    assert reported == [set(), set(), set(), set(), {"unauthorized"}, set()]
