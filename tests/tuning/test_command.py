"""`mkb eval --tune`. The kernel's first values make it hundreds of times slower than it need be."""

import codecs
import json

import pytest

from mkb import Kernel, MkbError, tune
from mkb.cli.main import app
from tests.support import RELU_TASK, relu_source, relu_task

# With -1 it does not compile, with 0 it is wrong, and with 2 it is right only for whole blocks of 64.
PASSES = "constexpr int kPasses = 500;  // tune: -1, 0, 1, 2\nstatic_assert(kPasses >= 0);\n"
BODY = """for (int pass = 0; pass < kPasses; ++pass) {
      for (int64_t i = 0; i < (kPasses == 2 ? n / 64 * 64 : n); ++i) y[i] = x[i] > 0 ? x[i] : 0;
      asm volatile("" ::: "memory");
    }"""


def as_on_windows(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    """Runs the command on k.cpp, whose tunable is in passes.hpp. Gives its exit status and its output."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cpp").write_text(relu_source(BODY, top='#include "passes.hpp"'))
    (tmp_path / "passes.hpp").write_bytes(as_on_windows(PASSES))

    def run(*arguments, kernel="k.cpp"):
        return app(["eval", str(RELU_TASK), kernel, *arguments], standalone_mode=False), capsys.readouterr().out

    return run


def test_bad_candidates_are_skipped_and_the_winner_is_measured_afresh_and_saved(evaluate, tmp_path):
    status, printed = evaluate("--tune", "--tune-seconds", "3600", "--out", "tuned", "--json")

    result = json.loads(printed)
    search = result["tuning"]
    fates = {each["values"]["kPasses"]: (each["problem"] or each["outcome"]).split(":")[0] for each in search["tried"]}
    assert fates == {2: "not general", 1: "faster", 0: "wrong_result", -1: "compile_error"}
    assert (status, search["chosen"], search["ended"]) == (0, {"kPasses": 1}, "exhausted")
    assert result["over_parent"]["parent_hash"] == Kernel.load("k.cpp").hash
    assert result["over_parent"]["gain"] == search["confirmation"]["gain"] > 10
    assert result["kernel_hash"] == Kernel.load("tuned").hash
    assert (tmp_path / "tuned/passes.hpp").read_bytes() == as_on_windows(PASSES.replace("= 500", "= 1"))
    assert (tmp_path / "passes.hpp").read_bytes() == as_on_windows(PASSES)


def test_the_original_stays_when_no_candidate_wins(evaluate, tmp_path):
    (tmp_path / "passes.hpp").write_text("constexpr int kPasses = 1;  // tune: 500, 1000\n")

    status, printed = evaluate("--tune", "--tune-candidates", "1")

    rows = [line.split() for line in printed.splitlines()]
    assert status == 0
    assert [(row[0], row[-1]) for row in rows if row and row[0].isdigit()] == [("1", "original"), ("500", "slower")]
    assert "the original values stay" in printed


def test_a_kernel_that_is_not_correct_is_not_tuned(evaluator):
    kernel = Kernel.from_source(f"{PASSES}not C++")
    evaluation = evaluator.evaluate(relu_task(), kernel)

    tuned = tune(relu_task(), kernel, evaluation, evaluator)

    assert (tuned.ended, tuned.tried, tuned.kernel, tuned.evaluation) == ("not_correct", (), kernel, evaluation)


@pytest.mark.parametrize(
    ("kernel", "arguments", "words"),
    [
        ("k.cpp", ["--out", "new.cpp"], "need --tune"),
        ("k.cpp", ["--tune", "--out", "k.cpp"], "passes.hpp exists"),
        ("k.cpp", ["--tune", "--out", "new.cpp"], "passes.hpp exists"),
        ("k.cpp", ["--tune", "--out", "plain.cpp"], "plain.cpp exists"),
        ("k.cpp", ["--tune", "--out", "plain.cpp/tuned"], "not a folder"),
        (".", ["--tune", "--out", "tuned"], "would become a part of the kernel"),
        ("plain.cpp", ["--tune"], "nothing to tune"),
    ],
)
def test_what_would_fail_or_replace_a_file_is_refused_before_the_search(evaluate, tmp_path, kernel, arguments, words):
    (tmp_path / "plain.cpp").write_text(relu_source())
    with pytest.raises(MkbError, match=words):
        evaluate(*arguments, kernel=kernel)
