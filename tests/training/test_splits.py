"""Nothing of a split's test side reaches the training data, by any road that we know of."""

import json
import re
from collections import Counter

import pytest

from mkb import Kernel, MkbError, load_task
from mkb.frozen import digest
from mkb.graphs.lookup import load_tasks
from mkb.kernels.library import LIBRARY, library_kernel
from mkb.runs.records import Message, Reply, RevisionPlan
from mkb.tasks import catalog
from mkb.tasks.task import Node
from mkb.training.dialogue import as_one_file
from mkb.training.splits import held_out_ids, is_held_out, training_ids
from tests.support import RELU_TASK, relu_kernel, relu_task

# Each is on that side of both splits, or on the test side of the one that it is used with.
TRAINED, TESTED = "erf_gelu_encoder", {"tasks": "exp_box_decode", "operators": "softmax_attention"}
both_splits = pytest.mark.parametrize("split", ["tasks", "operators"])


@pytest.fixture(scope="module")
def tasks():
    return load_tasks(catalog.listings())


def marked(mark):
    return relu_kernel(top=f"int {mark};")


def plan(text, base=0):
    return RevisionPlan(
        role="debugger", iteration=base + 2, base=base, content={"diagnosis": text, "steps": ("mend it",)}
    )


def test_the_task_split_is_150_to_40_with_each_category_in_proportion(command):
    train, test = command("train", "tasks", "train"), command("train", "tasks", "test")
    listings = catalog.listings()

    assert (len(train), len(test), {*train, *test}) == (150, 40, set(listings))
    held_out = Counter(listings[task].category for task in test)
    for category, count in Counter(entry.category for entry in listings.values()).items():
        assert abs(held_out[category] - count * 40 / 190) < 1


def test_the_operator_split_shares_no_operator_and_tests_every_category():
    train, test = ([catalog.listings()[task] for task in side("operators")] for side in (training_ids, held_out_ids))

    assert (len(train), len(test)) == (146, 44)
    assert not {entry.operator for entry in train} & {entry.operator for entry in test}
    assert {entry.category for entry in test} == set(catalog.CATEGORIES)


def test_the_splits_never_change():
    assert [digest(*sorted(held_out_ids(split)))[:12] for split in ("tasks", "operators")] == [
        "849d6a233148",
        "a5e9e1cd8588",
    ]


@pytest.mark.sweep
@both_splits
def test_a_run_over_the_catalog_gives_rows_for_the_training_side_alone(split, tasks, trial, stored_run, dataset):
    def steps(task):
        wrong, slow, fast = (marked(f"{stage}_{task.hash}") for stage in ("wrong", "slow", "fast"))
        return [trial(task, wrong, None), plan("why"), trial(task, slow, 1), plan("how", 1), trial(task, fast, 2)]

    _, files = dataset(stored_run(*((task, steps(task)) for task in tasks)), "--split", split)

    assert len(files) == 4
    tested = [task for task in tasks if task.id in held_out_ids(split)]
    for rows in files.values():
        assert {row["task"] for row in rows} == set(training_ids(split))
        text = json.dumps(rows)
        assert not [task.id for task in tested if task.hash in text]
        words = set(re.findall(r"\w+", text.replace("\\n", " ")))
        assert not words & set(held_out_ids(split))
        if split == "operators":
            assert not {row["operator"] for row in rows} & {task.operator for task in tested}


@both_splits
def test_a_test_task_is_known_under_another_name_and_hash(split, trial, stored_run, dataset, tmp_path):
    original = load_task(TESTED[split])
    (variable,) = original.case.variables
    shape = [1, *variable.shape]
    file = tmp_path / "mine.yaml"
    entry = {"id": "mine", "inputs": {variable.name: {"shape": shape, "range": [-1, 1]}}}
    file.write_text(json.dumps({"operator": original.operator, "tasks": [entry]}))
    disguises = [original.model_copy(update={"id": "renamed"}), load_task(file)]
    assert disguises[1].hash != original.hash
    run = stored_run(*((task, [trial(task, marked(task.id))]) for task in [*disguises, relu_task()]))

    summary, files = dataset(run, "--split", split, "--tasks", file, "--tasks", RELU_TASK)

    assert summary["left_out"] == {"test_task": 2}
    assert [row["task"] for row in files["chat"]] == ["relu_small"]


@both_splits
def test_a_graph_that_holds_a_test_task_is_held_out(split):
    original = load_task(TESTED[split])

    def graph(*operators):
        nodes = tuple(Node(operator=name, inputs=("x",), outputs=("y",), attributes={}) for name in operators)
        case = original.case.model_copy(update={"nodes": nodes})
        return original.model_copy(update={"id": "fused", "operator": "Fused", "case": case})

    assert is_held_out(graph("Relu", original.operator), split)
    assert not is_held_out(graph("Relu", "Erf"), split)


@both_splits
def test_code_that_was_tried_on_a_test_task_is_in_no_row(split, trial, stored_run, dataset):
    trained, tested = load_task(TRAINED), load_task(TESTED[split])
    general = marked("secret")
    reformatted = Kernel(files={"other.cpp": "// Mine.\n" + general.files["kernel.cpp"].replace("; ", ";\n")})
    header = {"secret.hpp": "inline int secret() { return 1; }\n"}
    sharing = [Kernel(files={**marked(name).files, **header}) for name in ("one", "another")]
    steps = [trial(trained, reformatted, 1), trial(trained, marked("clean"), 2), trial(trained, sharing[0], 4)]
    elsewhere = stored_run((tested, [trial(tested, general), trial(tested, sharing[1])]), name="other")

    summary, files = dataset(stored_run((trained, steps)), elsewhere, "--split", split)

    assert summary["left_out"] == {"test_code": 2, "test_task": 2}
    assert len(files["chat"]) == 1
    assert "secret" not in json.dumps(files)


@both_splits
def test_the_librarys_code_is_in_no_row(split, trial, stored_run, dataset):
    task = load_task(TRAINED)
    header = max(LIBRARY.glob("shared/*.hpp"), key=lambda path: path.stat().st_size).read_text()
    copies = [library_kernel("Erf"), as_one_file(library_kernel("Erf")), relu_kernel(top=header[len(header) // 2 :])]
    mine = stored_run((task, [trial(task, kernel) for kernel in [*copies, marked("clean")]]), solver="folder:mine")
    earlier_release = stored_run((task, [trial(task, marked("old"))]), solver="library", name="old")

    summary, files = dataset(mine, earlier_release, "--split", split)

    assert summary["left_out"] == {"library": 4}
    assert ["clean" in row["output"] for row in files["alpaca"]] == [True]


@both_splits
def test_plans_that_may_quote_a_test_tasks_are_left_out(split, trial, stored_run, dataset):
    trained, tested = load_task(TRAINED), load_task(TESTED[split])
    spent = {"cut_off": False, "prompt_tokens": 1, "completion_tokens": 1, "cost_usd": 0, "seconds": 1}
    prompt = (Message(role="user", content="Tried on similar operators: secret"),)
    reply = Reply(role="debugger", iteration=2, model="m", prompt=prompt, text="secret", **spent)

    def repair(text, reply=reply):
        return trained, [trial(trained, marked("wrong"), None), reply, plan(text), trial(trained, marked("right"))]

    def steps_of(name, *tries):
        _, files = dataset(stored_run(*tries, name=name), "--split", split)
        assert "secret" not in json.dumps(files)
        return [(row["has_plan"], "the tail" in row["messages"][0]["content"]) for row in files["steps"]]

    assert steps_of("alone", repair("the tail")) == [(True, True)]
    assert steps_of("beside", repair("secret"), (tested, [trial(tested, marked("other"))])) == [(False, False)]
    assert steps_of("replayed", repair("secret", reply.model_copy(update={"replayed": True}))) == [(False, False)]
    assert steps_of("named", repair(f"secret, as in {tested.id}")) == []


def test_a_kernel_that_names_a_test_task_is_left_out(trial, stored_run, dataset):
    task = load_task(TRAINED)
    run = stored_run((task, [trial(task, relu_kernel(top=f"// Like {TESTED['tasks']}."))]))

    with pytest.raises(MkbError, match="1 naming a test task"):
        dataset(run)


@both_splits
def test_grpo_refuses_the_test_side(split, command, tmp_path):
    with pytest.raises(MkbError, match="test side"):
        command("train", "grpo", "--model", "none", "--out", tmp_path, "--split", split, "--tasks", TESTED[split])
