"""What `mkb train lora` does before it needs PyTorch."""

import sys

import pytest

from mkb import MkbError
from mkb.training.lora import read_examples
from tests.training.rows import write_rows

PAIR = {"instruction": "a", "output": "b"}


@pytest.fixture
def train(command, tmp_path):
    return lambda data: command("train", "lora", data, "--model", "none", "--out", tmp_path / "out")


def test_a_pair_in_alpaca_and_in_chat_form_is_one_example(tmp_path):
    talk = [{"role": "user", "content": "a\n\nmore"}, {"role": "assistant", "content": "b"}]
    write_rows(tmp_path / "alpaca.jsonl", [PAIR | {"input": "more"}])

    examples = read_examples([tmp_path, write_rows(tmp_path / "chat.jsonl", [{"messages": talk}])])

    assert (examples.conversations, examples.split) == ([talk], None)


def test_rows_of_ones_own_do_not_hide_the_split_of_the_others(tmp_path):
    assert read_examples([write_rows(tmp_path / "rows.jsonl", [PAIR, PAIR | {"split": "none"}])]).split == "none"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "no rows"),
        ([{"chosen": []}], "rows.jsonl:1: a row needs `instruction`"),
        ([PAIR, {"messages": [{"role": "user"}]}], "rows.jsonl:2: messages.0.content"),
        ([PAIR | {"split": "tasks"}, PAIR | {"split": "operators"}], "one part holds the other's test tasks"),
    ],
)
def test_data_that_cannot_be_trained_on_is_refused_with_the_cause(train, tmp_path, rows, cause):
    with pytest.raises(MkbError, match=cause):
        train(write_rows(tmp_path / "rows.jsonl", rows))


def test_a_folder_without_pairs_is_refused(train, tmp_path):
    with pytest.raises(MkbError, match=r"there is no .*alpaca.jsonl"):
        train(tmp_path)


def test_without_the_extra_the_error_says_how_to_get_it(train, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trl", None)

    with pytest.raises(MkbError, match=r"needs .*trl.*\[train\]"):
        train(write_rows(tmp_path / "rows.jsonl", [PAIR]))
