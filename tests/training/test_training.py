"""Real training on the CPU. A small real model shows that it learns, and a tiny random one that it can be resumed."""

import json
import os
import shutil
from pathlib import Path

import pytest

from mkb import MkbError
from mkb.cli.main import app
from mkb.judge.evaluation import Evaluation
from mkb.system.locks import locked
from mkb.training.reward import reward_of
from tests.support import RELU_TASK
from tests.training.rows import write_rows

pytestmark = pytest.mark.pytorch

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "Write Relu."
# Our own prompt would make the tests many times as long.
SHORT_PROMPT = "Write {{ task.operator }}."
ANSWER = f"```cpp\n{Path(__file__).with_name('short_relu.cpp.in').read_text()}```"


def read_rows(path):
    return list(map(json.loads, path.read_text().splitlines()))


def weights(folder):
    from safetensors.torch import load_file

    return load_file(next(folder.glob("*.safetensors")))


@pytest.fixture(scope="module", autouse=True)
def torch():
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    pytest.importorskip("trl")
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)  # Other tests are running beside these.
    return torch


@pytest.fixture(scope="module")
def on_relu(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prompts")
    (folder / "write.md.j2").write_text(SHORT_PROMPT)
    return "--tasks", RELU_TASK, "--prompts", folder


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """The real model, taught one kernel just so well that it gets it right now and then."""
    folder = tmp_path_factory.mktemp("taught")
    data = write_rows(folder / "rows.jsonl", [{"instruction": QUESTION, "output": ANSWER}])
    options = ["--steps", "5", "--batch", "1", "--learning-rate", "1e-3"]
    app(["train", "lora", str(data), "--model", MODEL, "--out", str(folder / "out"), *options], standalone_mode=False)
    return folder / "out"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, torch):
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    vocabulary = {word: number for number, word in enumerate(["?", "end", *"+012345"])}
    words = Tokenizer(models.WordLevel(vocabulary, unk_token="?"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    template = "{% for message in messages %}{{ message.content }} end {% endfor %}"
    folder = tmp_path_factory.mktemp("tiny")
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="end", chat_template=template)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = LlamaConfig(vocab_size=len(vocabulary), max_position_embeddings=128, **sizes)
    torch.manual_seed(0)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def sums(tmp_path):
    talks = [[{"role": "user", "content": f"{n} + 1?"}, {"role": "assistant", "content": f"{n + 1}"}] for n in range(5)]
    return write_rows(tmp_path / "sums.jsonl", [{"messages": talk, "split": "tasks"} for talk in talks])


def test_loras_loss_falls_and_its_adapter_loads_again(taught, torch):
    from peft import PeftModel
    from transformers import AutoModelForCausalLM, AutoTokenizer

    log = json.loads((taught / "checkpoint-5/trainer_state.json").read_text())["log_history"]
    assert log[-1]["loss"] < log[0]["loss"] / 4

    talk = [{"role": "user", "content": QUESTION}, {"role": "assistant", "content": ANSWER}]
    tokens = AutoTokenizer.from_pretrained(taught / "model").apply_chat_template(talk, return_tensors="pt")["input_ids"]
    labels = torch.where(torch.arange(tokens.shape[1]) < 50, -100, tokens)

    def loss(model):
        with torch.no_grad():
            return model(tokens, labels=labels).loss.item()

    base = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    before, adapted = loss(base), PeftModel.from_pretrained(base, taught / "adapter")
    assert adapted.peft_config["default"].r == 64
    assert loss(adapted) < before / 4
    assert loss(AutoModelForCausalLM.from_pretrained(taught / "model")) == pytest.approx(loss(adapted), abs=1e-3)


def test_grpos_rewards_come_from_the_judge_and_move_the_weights(taught, on_relu, command, tmp_path):
    options = ("--steps", 2, "--group", 4, "--max-tokens", 112, "--rank", 4, "--temperature", 1.2)

    result = command("train", "grpo", "--model", taught / "model", "--out", tmp_path, *on_relu, *options)

    outcomes = read_rows(tmp_path / "rewards.jsonl")
    assert [outcome["step"] for outcome in outcomes] == [1] * 4 + [2] * 4
    judged = [outcome for outcome in outcomes if outcome["evaluation"]]
    for outcome in judged:
        assert outcome["reward"] == reward_of(Evaluation.model_validate(outcome["evaluation"]))
    assert {outcome["evaluation"]["status"] for outcome in judged} > {"correct"}
    for entry, group in zip(result["log"], (outcomes[:4], outcomes[4:]), strict=True):
        assert entry["reward"] == pytest.approx(sum(outcome["reward"] for outcome in group) / 4, abs=1e-5)
    assert any(entry["reward_std"] for entry in result["log"])
    assert any(tensor.any() for name, tensor in weights(tmp_path / "adapter").items() if "lora_B" in name)


def test_a_resumed_training_ends_with_the_weights_of_an_unbroken_one(tiny, sums, command, tmp_path, torch):
    def train(out):
        options = ("--rank", 2, "--batch", 2, "--save-steps", 2, "--steps", 5)
        return command("train", "lora", sums, "--model", tiny, "--out", tmp_path / out, *options)

    whole = train("whole")
    # As a kill leaves it while the last checkpoint is being written.
    shutil.copytree(tmp_path / "whole", tmp_path / "killed", ignore=shutil.ignore_patterns("model", "adapter"))
    (tmp_path / "killed/checkpoint-5/trainer_state.json").write_text('{"global')
    resumed, again = train("killed"), train("killed")

    assert [(result["resumed_from"], result["steps"]) for result in (whole, resumed, again)] == [(0, 5), (4, 5), (5, 5)]
    assert whole["log"] == resumed["log"] == again["log"]
    torch.testing.assert_close(
        weights(tmp_path / "killed/adapter"), weights(tmp_path / "whole/adapter"), atol=0, rtol=0
    )


def test_a_resumed_training_saves_as_often_as_it_is_now_told_to(tiny, sums, command, tmp_path):
    for options in (("--steps", 1), ("--steps", 3, "--save-steps", 1)):
        result = command("train", "lora", sums, "--model", tiny, "--out", tmp_path / "out", "--rank", 2, *options)

    assert (result["resumed_from"], result["steps"]) == (1, 3)
    assert sorted(path.name for path in tmp_path.glob("out/checkpoint-*")) == ["checkpoint-2", "checkpoint-3"]


def test_grpo_of_all_weights_resumes_and_logs_each_step_once(tiny, on_relu, command, tmp_path):
    def train(steps):
        return command(
            "train", "grpo", "--model", tiny, "--out", tmp_path, *on_relu, "--max-tokens", 4, "--steps", steps
        )

    train(1)
    with (tmp_path / "rewards.jsonl").open("a") as log:
        log.write('{"step": 2}\n{"ste')
    result = train(2)

    assert (result["resumed_from"], result["steps"], result["adapter"]) == (1, 2, None)
    assert [outcome["step"] for outcome in read_rows(tmp_path / "rewards.jsonl")] == [1] * 5 + [2] * 5
    recipe = json.loads((tmp_path / "training.json").read_text())
    assert (recipe["group"], recipe["learning_rate"], recipe["split"]) == (5, 1e-6, "tasks")


def test_trl_leaves_a_kernel_that_was_not_judged_out_of_its_group(tiny, on_relu, command, tmp_path, monkeypatch):
    groups = iter([[None, 1, 1, 1, 1], [None, None, None, None, 2]])
    monkeypatch.setattr("mkb.training.grpo.reward_function", lambda *_, **__: lambda **_: next(groups))
    options = ("--max-tokens", 4, "--rank", 2, "--steps", 2)

    result = command("train", "grpo", "--model", tiny, "--out", tmp_path, *on_relu, *options)

    assert [(entry["reward"], entry.get("reward_std")) for entry in result["log"]] == [(1, 0), (2, None)]
    assert not any(tensor.any() for name, tensor in weights(tmp_path / "adapter").items() if "lora_B" in name)


@pytest.mark.parametrize(("rewards", "learnt"), [([0, 0, 1, 1], False), ([0, 1, 1, 1], True)])
def test_grpo_says_when_no_group_had_a_better_kernel(rewards, learnt, tiny, on_relu, capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("mkb.training.grpo.reward_function", lambda *_, **__: lambda **_: rewards)
    options = ("--tasks", "neg_rotary_half", "--group", 2, "--batch", 2, "--max-tokens", 4)

    app(
        list(map(str, ["train", "grpo", "--model", tiny, "--out", tmp_path, *on_relu, *options])), standalone_mode=False
    )

    assert ("nothing was learnt" not in capsys.readouterr().out) == learnt


def test_a_folder_is_resumed_only_by_the_same_training(tiny, sums, command, tmp_path):
    def train(*options, out=tmp_path / "out"):
        return command("train", "lora", sums, "--model", tiny, "--out", out, *options)

    long = write_rows(tmp_path / "long.jsonl", [{"instruction": "Count.", "output": "1 " * 200, "split": "tasks"}])
    result = train(long, sums)
    assert (result["examples"], result["too_long"], result["steps"]) == (5, 1, 2)

    with pytest.raises(MkbError, match="rank 64, not 8"):
        train(long, "--rank", 8)
    with pytest.raises(MkbError, match="other data"):
        train()
    with locked(tmp_path / "out"), pytest.raises(MkbError, match="another process"):
        train(long)
    with pytest.raises(MkbError, match="in use for something else"):
        train(out=tmp_path)
    with pytest.raises(MkbError, match="trained with --split tasks, and may have seen"):
        further = ("--model", result["model"], "--out", tmp_path / "further", "--tasks", RELU_TASK)
        command("train", "grpo", *further, "--split", "operators")


def test_what_cannot_be_trained_is_refused_with_the_cause(tiny, sums, on_relu, command, tmp_path):
    def refused(cause, *arguments, model=tiny):
        with pytest.raises(MkbError, match=cause):
            command("train", *arguments, "--model", model, "--out", tmp_path / "out")

    refused("raise --max-length", "lora", sums, "--max-length", 5)
    refused("cannot load", "lora", sums, model=tmp_path)
    refused("is a training's folder", "lora", sums, model=tmp_path / "out")
    refused("holds no whole model; .* when it has finished", "lora", sums, model=tmp_path / "out/model")
    refused("lower --max-tokens", "grpo", *on_relu)
    refused("only 1 tasks", "grpo", *on_relu, "--max-tokens", 4, "--batch", 2)


def test_a_training_that_diverges_stops_and_leaves_no_result(tiny, sums, command, tmp_path):
    with pytest.raises(MkbError, match="not finite at step 2; start again with a lower --learning-rate"):
        command("train", "lora", sums, "--model", tiny, "--out", tmp_path / "out", "--learning-rate", 1e30)

    assert [path.name for path in (tmp_path / "out").iterdir()] == ["training.json"]


def test_a_model_that_would_be_offloaded_from_the_gpu_is_refused(tiny, on_relu, command, tmp_path, monkeypatch):
    from transformers import AutoModelForCausalLM

    load, offloaded = AutoModelForCausalLM.from_pretrained, {"model": "cpu", "lm_head": "disk"}
    monkeypatch.setattr(
        AutoModelForCausalLM,
        "from_pretrained",
        lambda name, **_: load(name, device_map=offloaded, offload_folder=tmp_path / "offloaded"),
    )

    with pytest.raises(MkbError, match="does not fit the GPU's memory; use --rank to train only an adapter"):
        command("train", "grpo", "--model", tiny, "--out", tmp_path / "out", *on_relu, "--max-tokens", 4)
