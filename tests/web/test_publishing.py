"""A team's code is private until it publishes it."""

from mkb.farm.accounts import publishing
from mkb.farm.accounts.teams import team_named
from mkb.farm.storage import content
from mkb.farm.storage.prune import prune
from tests.support import relu_task
from tests.web.lab import ERF, EXP, evaluation


def listed(lab, team, **params):
    return [kernel["job"] for kernel in lab.api(team).get("kernels", params=params).json()["kernels"]]


def test_other_teams_read_a_kernel_only_while_it_is_published(any_lab):
    lab, red, blue = any_lab, any_lab.api("red"), any_lab.api("blue")
    job, _, _ = lab.judge("red", ERF, 2), lab.judge("red", ERF, 3, "int secret;"), lab.judge("red", EXP, 2)
    assert listed(lab, "blue") == listed(lab, "admin") == []
    assert blue.get(f"jobs/{job}/kernel").status_code == 404
    assert blue.put(f"jobs/{job}/publication").status_code == 404
    assert lab.api("admin").put(f"jobs/{job}/publication").status_code == 404

    assert red.put(f"jobs/{job}/publication").json() == {"published": True, "kernels": 1}

    (shown,) = blue.get("kernels").json()["kernels"]
    assert (shown["job"], shown["team"], shown["published"], shown["evaluation"]["speedup"]) == (job, "red", True, 2)
    assert shown["files"] == blue.get(f"jobs/{job}/kernel").json()["files"] == {"kernel.cpp": "int a;"}
    assert blue.delete(f"jobs/{job}/publication").status_code == 404
    assert red.delete(f"jobs/{job}/publication").json() == {"published": False, "kernels": 1}
    assert listed(lab, "blue") == []


def test_kernels_are_listed_by_filter_and_page(lab):
    theirs = lab.judge("blue", ERF, 2)
    lab.api("blue").put(f"jobs/{theirs}/publication")
    wrong, right = lab.judge("red", ERF, status="wrong_result"), lab.judge("red", EXP, 2)
    lab.submit("red")

    first = lab.api().get("kernels", params={"limit": 2}).json()
    assert [kernel["job"] for kernel in first["kernels"]] == listed(lab, "red", scope="own") == [right, wrong]
    assert listed(lab, "red", before=first["next"]) == listed(lab, "red", scope="published") == [theirs]
    assert listed(lab, "red", task=ERF, status="correct") == [theirs]


def test_a_run_publishes_its_kernels_on_catalog_tasks_and_pruning_keeps_those(any_lab):
    lab = any_lab
    run = lab.api().post("runs", json={"solver": "client"}).json()["id"]
    with lab.database.write() as tx:
        upload = content.put_task(tx, team_named(tx, "red").id, content.Upload.of(relu_task()))
    on_catalog = lab.submit(run=run)
    assert lab.api().put(f"jobs/{on_catalog}/publication").json()["error"]["code"] == "not_publishable"
    lab.finish(on_catalog, evaluation(ERF, 2))
    on_upload = lab.finish(lab.submit(task=upload.id, source="int b;", run=run), evaluation(upload.name, 2))
    assert lab.api().get(f"jobs/{on_upload}").json()["task_name"] == relu_task().id
    assert lab.api().put(f"jobs/{on_upload}/publication").status_code == 409

    assert lab.api().put(f"jobs/{run}/publication").json()["kernels"] == 1
    lab.api().post(f"jobs/{run}/cancel")
    with lab.database.write() as tx:
        prune(tx, days=0)

    assert listed(lab, "blue") == listed(lab, "red") == [on_catalog]


def test_published_kernels_are_listed_once_each_by_task_and_page(any_lab):
    lab = any_lab
    lab.judge("red", ERF, 2), lab.judge("red", ERF, 9, "int secret;")
    jobs = [lab.judge("red", ERF, 3), lab.judge("red", EXP, 2), lab.judge("blue", ERF, status="compile_error")]
    for team, job in zip(("red", "red", "blue"), jobs, strict=True):
        lab.api(team).put(f"jobs/{job[:8]}/publication")

    with lab.database.read() as tx:
        first, older = publishing.list_published(tx, task=None, limit=2)
        rest, end = publishing.list_published(tx, task=None, limit=2, before=older)
        assert ([kernel.job for kernel in first + rest], end) == (jobs[::-1], None)
        assert [kernel.job for kernel in publishing.list_published(tx, task=EXP, limit=2)[0]] == [jobs[1]]
        assert publishing.count_published(tx) == {ERF: 2, EXP: 1}
