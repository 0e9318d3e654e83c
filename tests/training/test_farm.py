import json

import pytest

from mkb import Client, Kernel, load_task
from mkb.training.reward import reward_function
from tests.farm.rig import Farm
from tests.scripted_model import fenced
from tests.support import RELU, relu_source, relu_task

pytestmark = pytest.mark.system

TASK = "neg_rotary_half"


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("farm")) as farm:
        yield farm.start_all()


def negation(mark, body="for (int64_t i = 0; i < n; ++i) y[i] = -x[i];"):
    return Kernel.from_source(relu_source(body, top=f"int {mark};"))


def run(client, *kernels):
    """A run whose solver stays with the client."""
    job = client.start_run("client", [TASK])
    for kernel in kernels:
        client.wait(client.submit(TASK, kernel, run=job))
    client._api.finish(job, no_kernel=[])
    assert client.wait(job).state == "done"
    return job


def test_a_farm_gives_a_teams_own_and_published_kernels_even_to_an_admin(farm, dataset, monkeypatch):
    rival = Client(farm.url, farm.new_team("rival"))
    own = run(farm.client, negation("mistake", "oops;"), negation("mended"))
    run(rival, negation("secret_mistake", "oops;"), negation("secret"))
    published = rival.wait(rival.submit(TASK, negation("gift"))).id
    rival.publish(published)
    monkeypatch.setenv("MKB_SERVER", farm.url)
    monkeypatch.setenv("MKB_TOKEN", farm.new_team("lab", admin=True))

    summary, files = dataset("--farm")

    origins = [(row["origin"]["team"], row["origin"]["place"]) for row in files["chat"]]
    assert origins == [("lab", f"job {own}"), ("rival", f"job {published}")]
    assert [(row["kind"], row["task_hash"]) for row in files["steps"]] == [("repair", load_task(TASK).hash)]
    assert "secret" not in json.dumps(files)
    assert (summary["kernels"], summary["left_out"]) == (3, {"not_correct": 1})


def test_a_farm_judges_a_group(farm):
    reward = reward_function([relu_task()], Client(farm.url, farm.new_team("trainers")).evaluator())
    group = [fenced(relu_source(body)) for body in ("oops;", "y[0] = x[0];", RELU)]

    failed, wrong, correct = reward(completions=group, task=[relu_task().id] * 3)

    assert (failed, wrong) == (0, 0.3)
    assert correct > 0.6
