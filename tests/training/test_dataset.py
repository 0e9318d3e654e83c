import json

import pytest

from mkb import Kernel, MkbError, load_task
from mkb.kernels.library import library_kernel
from mkb.runs.folder import RunFolder
from mkb.solvers.prompting import Prompts
from mkb.solvers.replies import extract_source
from mkb.targets.limits import HardwareLimits
from mkb.training.dataset import make_dataset
from mkb.training.dialogue import PromptMaker
from mkb.training.filtering import TrainingFilter
from mkb.training.sources import Batch, Source
from tests.scripted_model import ScriptedModel
from tests.solvers.moka.script import code, edit, repair, slow, speed_up
from tests.support import RELU, RELU_TASK, relu_kernel, relu_source, relu_task

MINE = ("--tasks", RELU_TASK)


def marked(mark):
    return relu_kernel(top=f"int {mark};")


def test_a_moka_run_gives_all_three_kinds_as_whole_kernels_even_where_the_model_sent_edits(
    command, dataset, monkeypatch, tmp_path
):
    monkeypatch.setattr(
        "mkb.targets.observation.measured_limits", lambda _: HardwareLimits(flop_rate=50_000, traffic=0.01)
    )
    script = [code("oops;"), repair("no oops"), code(slow(300)), speed_up("one pass") + "\n" + edit(slow(300), RELU)]
    run = tmp_path / "run"
    with ScriptedModel(*script) as server:
        model = ("--model", "openai/scripted", "--api-base", server.url)
        command("run", "--solver", "moka", *model, "--iterations", 3, *MINE, "--out", run)
        command("run", "--solver", "oneshot", *model, *MINE, "--out", tmp_path / "oneshot")

    summary, files = dataset(run, *MINE)

    sent = server.requests[-1]["messages"]
    slower, faster = (
        [{"role": "assistant", "content": f"```cpp\n{relu_source(body)}```"}] for body in (slow(300), RELU)
    )
    assert [row["messages"] for row in files["chat"]] == [sent + slower, sent + faster]
    assert [(row["instruction"], row["input"], row["output"]) for row in files["alpaca"]] == [
        (sent[0]["content"], "", reply[0]["content"]) for reply in (slower, faster)
    ]
    assert [(row["kind"], row["before"], row["messages"][1:]) for row in files["steps"]] == [
        ("repair", "compile_error", slower),
        ("acceleration", "correct", faster),
    ]
    for row, plan in zip(files["steps"], ("Diagnosis: no oops", "Method: one pass"), strict=True):
        assert plan in (asked := row["messages"][0]["content"])
        assert asked.endswith("Answer with the complete new source file, in one ```cpp block.")
    (preference,) = files["preferences"]
    assert (preference["prompt"], preference["chosen"], preference["rejected"]) == (sent, faster, slower)
    assert summary["left_out"] == {"not_correct": 1, "duplicate": 1}

    best = RunFolder(run).record(RunFolder(run).manifest().tasks[0]).best.evaluation
    row = files["chat"][1]
    assert (row["schema"], row["form"], row["split"], row["speedup"]) == (1, "portable", "tasks", best.speedup)
    assert row["origin"] == {
        "place": str(run),
        "team": "",
        "solver": "moka",
        "model": "openai/scripted",
        "kernel_hash": best.kernel_hash,
        "seed": best.seed,
        "conditions": best.conditions.model_dump(),
    }


@pytest.mark.pytorch
def test_the_datasets_library_loads_every_file(trial, stored_run, dataset, tmp_path):
    datasets = pytest.importorskip("datasets")
    task = relu_task()
    steps = [
        trial(task, marked("wrong"), None),
        trial(task, marked("no_baseline"), None, status="correct"),
        trial(task, marked("slow"), 0.5),
        trial(task, marked("fast"), 2.5),
    ]

    summary, files = dataset(stored_run((task, steps)), *MINE)

    assert list(summary["rows"].values()) == [3, 3, 2, 1]
    for name, rows in files.items():
        loaded = datasets.Dataset.from_json(str(tmp_path / f"data/{name}.jsonl"), cache_dir=str(tmp_path / "cache"))
        assert loaded.to_list() == rows


def test_without_a_split_a_library_kernel_becomes_one_file_that_is_judged_again(trial, stored_run, dataset):
    task = load_task("erf_gelu_encoder")
    two_sources = Kernel(files={"a.cpp": "static int twice;", "b.cpp": relu_source(top="static int twice;")})
    stored = [trial(task, library_kernel("Erf")), trial(task, two_sources)]

    summary, files = dataset(stored_run((task, stored), solver="library"), "--split", "none")

    (row,) = files["alpaca"]
    source = extract_source(row["output"])
    assert '#include "' not in source
    assert row["origin"]["kernel_hash"] == Kernel.from_source(source).hash
    assert row["origin"]["seed"] != stored[0].evaluation.seed
    assert summary["left_out"] == {"no_reply": 1}


def test_the_same_code_counts_once_across_runs_names_and_layouts(trial, stored_run, dataset):
    task, alias = relu_task(), relu_task().model_copy(update={"id": "alias"})
    commented = Kernel(files={"Relu.cpp": f"/* Mine */\n{relu_source().replace('  ', ' ')} // too\n"})
    first = stored_run((task, [trial(task, marked("wrong"), None), trial(task, relu_kernel())]))
    second = stored_run((alias, [trial(alias, marked("wrong"), None), trial(alias, commented)]), name="second")

    summary, files = dataset(first, second, first, *MINE)

    assert (len(files["chat"]), len(files["steps"]), summary["left_out"]["duplicate"]) == (1, 1, 2)


def test_only_kernels_that_were_always_correct_on_this_target_are_answers(trial, stored_run, dataset, evaluator):
    task = relu_task()
    phone = evaluator.conditions.model_copy(update={"device": "a phone"})
    steps = [
        *(trial(task, marked("flaky"), speedup) for speedup in (None, 9)),
        trial(task, marked("elsewhere"), 5, conditions=phone),
        trial(
            task, marked("beside_ort"), 6, conditions=evaluator.conditions.model_copy(update={"engine": "onnxruntime"})
        ),
        trial(task, relu_kernel(top="/*\n```\n*/ int fenced;"), 4),
        trial(task, marked("slow"), 0.4),
        trial(task, marked("good"), 0.6),
    ]

    summary, files = dataset(stored_run((task, steps)), *MINE, "--min-speedup", 0.5)

    assert summary["left_out"] == {"not_correct": 2, "other_target": 2, "no_reply": 1, "too_slow": 1}
    assert ["good" in row["output"] for row in files["alpaca"]] == [True]
    assert ["good" in row["messages"][1]["content"] for row in files["steps"]] == [True]


def test_a_gain_that_may_be_noise_makes_no_pair_and_no_step(trial, stored_run, dataset, evaluator):
    task = relu_task()
    other_compiler = evaluator.conditions.model_copy(update={"compiler": "another"})
    steps = [
        trial(task, marked("incomparable"), 0.1, conditions=other_compiler),
        trial(task, marked("unsure"), 1, speedup_interval=(0.5, 2.5)),
        trial(task, marked("near"), 1.9),
        trial(task, marked("best"), 2),
        *(trial(task, marked("lucky_once"), speedup) for speedup in (1.95, 1.2)),
        trial(task, marked("slow"), 1),
    ]

    _, files = dataset(stored_run((task, steps)), *MINE)

    assert [(row["speedup"], row["rejected_speedup"]) for row in files["preferences"]] == [(2, 1)]
    assert files["steps"] == []


def test_it_says_why_there_is_no_data_and_replaces_nothing_unasked(trial, stored_run, command, tmp_path):
    run, out = stored_run((relu_task(), [trial(relu_task(), relu_kernel())])), tmp_path / "data"

    with pytest.raises(MkbError, match="name the folders"):
        command("dataset", "--out", out)
    with pytest.raises(MkbError, match="not a run's folder"):
        command("dataset", tmp_path, "--out", out)
    with pytest.raises(MkbError, match="1 for a task that is not in the catalog; give its file with --tasks"):
        command("dataset", run, "--out", out)
    assert not out.exists()

    summary = command("dataset", run, *MINE, "--out", out)
    assert summary == command("dataset", run, *MINE, "--out", out) == json.loads((out / "summary.json").read_text())
    with pytest.raises(MkbError, match="--force"):
        command("dataset", run, *MINE, "--out", out, "--split", "none")


def test_estimates_make_preferences_and_another_precision_is_left_out(trial, simulator):
    def judged(mark, speedup, **conditions):
        made = trial(relu_task(), marked(mark), speedup)
        changes = {"speedup_interval": None, "conditions": simulator.conditions.model_copy(update=conditions)}
        return made.model_copy(update={"evaluation": made.evaluation.model_copy(update=changes)})

    batch = Batch(Source(place="run"), [judged("slow", 1), judged("fast", 2), judged("halves", 4, precision="fp16")])
    wanted = TrainingFilter([batch], "none", simulator.conditions, [relu_task()])

    files, summary = make_dataset(wanted, PromptMaker(Prompts(None), simulator))

    assert [(row.speedup, row.rejected_speedup) for row in files["preferences.jsonl"]] == [(2, 1)]
    assert summary.left_out == {"other_target": 1}
