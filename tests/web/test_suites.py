"""Each suite has its own list of tasks and its own boards, in the API and on the pages."""

from mkb.farm.storage.run_store import request_of
from mkb.farm.storage.tables import JobRow
from mkb.tasks import catalog
from tests.web.lab import ERF

STEM = "qconv_stem_3x3"
QUANTIZED = list(catalog.listings(catalog.QUANTIZED))


def test_the_api_lists_one_suite_at_a_time(lab):
    def listed(**query):
        return [task["id"] for task in lab.api().get("tasks", params=query).json()]

    assert listed() == listed(suite="operators") == list(catalog.listings())
    assert listed(suite="quantized") == QUANTIZED


def test_blocks_have_their_own_list_board_and_pages(lab):
    block = "add_rmsnorm_qwen2"
    lab.establish("red", block, 3)
    browser = lab.browser("red")

    listed = lab.api().get("tasks", params={"suite": "blocks"}).json()
    assert [task["id"] for task in listed] == list(catalog.listings(catalog.BLOCKS))
    assert [board["suite"] for board in lab.api().get("leaderboards").json()] == ["blocks"]
    assert f"/tasks/{block}" in browser.get("/", params={"suite": "blocks"}).text
    assert "root = Sqrt(padded)  # [1, 128, 1]" in browser.get(f"/tasks/{block}").text


def test_a_run_that_names_no_task_takes_its_suite(lab):
    assert lab.api().post("runs", json={"solver": "library", "suite": "quantized"}).status_code == 202
    with lab.database.read() as tx:
        assert list(request_of(tx.query(JobRow).one()).tasks) == QUANTIZED


def test_an_unknown_suite_is_refused_with_the_choices(lab):
    api, browser = lab.api(), lab.browser("red")
    for response in (
        api.get("tasks", params={"suite": "models"}),
        api.post("runs", json={"solver": "library", "suite": "models"}),
        browser.get("/tasks?suite=models"),
        browser.get("/?suite=models"),
    ):
        assert response.status_code in (400, 422)
        assert "operators" in response.text
        assert "quantized" in response.text


def test_each_suite_has_its_own_board_and_counts_its_own_tasks(any_lab):
    lab = any_lab
    lab.establish("red", ERF, 2)
    lab.establish("red", STEM, 3)
    lab.run("red", {STEM: [3]})
    lab.score()

    boards = lab.api().get("leaderboards").json()
    assert [board["suite"] for board in boards] == ["operators", "quantized"]
    usual, quantized = (lab.api().get(f"leaderboards/{board['id']}").json() for board in boards)
    assert [[record["task"] for record in each["records"]] for each in (usual, quantized)] == [[ERF], [STEM]]
    assert [each["teams"][0]["scores"]["tasks"] for each in (usual, quantized)] == [190, len(QUANTIZED)]
    assert not usual["solvers"]
    assert quantized["solvers"][0]["scores"]["fcr"] == 1 / len(QUANTIZED)


def test_the_pages_show_the_suite_that_is_asked_for(lab):
    lab.establish("red", ERF, 2)
    lab.establish("red", STEM, 3)
    browser = lab.browser("red")

    for path in ("/", "/tasks"):
        usual, quantized = (browser.get(path, params=query).text for query in ({}, {"suite": "quantized"}))
        assert (f"/tasks/{ERF}" in usual, f"/tasks/{STEM}" in usual) == (True, False)
        assert (f"/tasks/{ERF}" in quantized, f"/tasks/{STEM}" in quantized) == (False, True)
    page = browser.get(f"/tasks/{STEM}").text
    assert "QuantizeLinear" in page
    assert "fp16" not in page
