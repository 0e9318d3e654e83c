"""A farm whose device is a simulated core."""

import httpx
import pytest

from mkb import Kernel, MkbError
from tests.farm.rig import Farm
from tests.support import half_relu_source, relu_kernel, relu_task, wait_until
from tests.web.lab import csrf_in

SIM = "sim:cortex-a510"

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def farm(tmp_path_factory, arm_mnn):
    with Farm(tmp_path_factory.mktemp("farm")) as farm:
        yield farm.start("api", flags=["--target", SIM])


def test_a_job_gets_an_estimate_that_every_view_calls_one(farm):
    job = farm.client.wait(farm.client.submit(relu_task(), relu_kernel(), target=SIM))

    assert (job.status, job.estimated, job.result.kernel_us) == ("correct", True, None)
    assert job.speedup == job.result.baseline_cycles / job.result.kernel_cycles
    assert 0 < job.result.share_of_limit <= 1
    assert f"{job.speedup:.2f}x (estimated)" in farm.command("jobs")
    with httpx.Client(base_url=farm.url, follow_redirects=True, trust_env=False) as browser:
        browser.post("/sign-in", data={"token": farm.token, "csrf": csrf_in(browser.get("/sign-in"))})
        listed, page, devices = (browser.get(path).text for path in ("/jobs", f"/jobs/{job.id}", "/devices"))
    assert f"{job.speedup:.2f}x (estimated)" in listed
    for words in ("This kernel, estimated", f"{job.result.kernel_cycles:,} cycles", "The hot loop"):
        assert words in page
    assert "estimated, so never ranked" in devices


def test_a_hosted_run_has_estimates_and_opens_no_leaderboard(farm):
    job = farm.client.wait(farm.client.start_run("library", ["sign_binary_activation"], target=SIM))

    assert (job.result.fcr, job.result.conditions.timing) == (1, "estimated")
    assert job.result.geomean_speedup
    wait_until(lambda: not farm.sql("SELECT 1 FROM jobs WHERE scored_at IS NULL"))
    assert not farm.sql("SELECT 1 FROM boards")


def test_several_threads_are_refused_at_submission(farm):
    with pytest.raises(MkbError, match="runs one thread"):
        farm.client.submit(relu_task(), relu_kernel(), target=SIM, threads=2)
    with pytest.raises(MkbError, match="runs one thread"):
        farm.client.start_run("library", target="sim", threads=2)


def test_a_farm_with_no_plain_qemu_says_why_shipping_needs_it(farm):
    with pytest.raises(MkbError, match="checks the kernels on several, but no device worker offers 'qemu-arm64'"):
        farm.client.evaluator(target=SIM).without_estimates()


def test_a_kernel_in_halves_is_judged_at_fp16(farm):
    job = farm.client.wait(
        farm.client.submit(relu_task(), Kernel.from_source(half_relu_source()), target=SIM, precision="fp16")
    )

    assert (job.status, job.result.conditions.precision, job.result.task_hash) == ("correct", "fp16", relu_task().hash)
    assert job.speedup
