import pytest

from mkb import Kernel
from mkb.runs.records import Reply
from mkb.solvers.replies import Malformed
from mkb.solvers.variants import variants_in
from tests.scripted_model import fenced
from tests.solvers.mnn_form.operators import FILES, SOURCE
from tests.solvers.moka.script import edit

BASE = """#include <mkb/kernel.hpp>

constexpr int kRows = 4;

static void scale(float* y, int n) {
  for (int i = 0; i < n; ++i) {
    y[i] *= 2;
  }
}

struct Twice : mkb::Kernel {
  void run(const mkb::Op& op) override {
    for (int i = 0; i < n; ++i) {
      y[i] = x[i];
    }

    scale(y, n);
  }
};

MKB_KERNEL(Twice)
"""
SIX = edit("constexpr int kRows = 4;", "constexpr int kRows = 6;")
WITH_SIX = BASE.replace("kRows = 4", "kRows = 6")
THRICE = edit("    y[i] *= 2;", "    y[i] *= 3;")


def read(text, files=None, form="portable", cut_off=False):
    counts = {"prompt_tokens": 0, "completion_tokens": 0, "cost_usd": None, "seconds": 0}
    reply = Reply(role="coder", iteration=2, model="m", prompt=(), text=text, cut_off=cut_off, **counts)
    return variants_in(reply, form, Kernel(files=files or {"kernel.cpp": BASE}))


def sources(text):
    return [variant.kernel.files["kernel.cpp"] for variant in read(text)]


@pytest.mark.parametrize(
    "reply",
    [
        SIX,
        SIX.rstrip(),
        SIX.replace("\n", "\r\n"),
        f"Six rows fill the registers; like this:\n\n```cpp\n{SIX}```\n\nThat is all; really.",
        f"```\nkernel.cpp\n{SIX}```",
        f"<think>{THRICE}</think>{SIX}",
        SIX.replace("<<<<<<< ", "<<<<<").replace("=======", "=========").replace(" REPLACE", ""),
        edit("   constexpr  int kRows = 4; \n", "constexpr int kRows = 6;"),
        edit("kRows = 4", "kRows = 6"),
        edit("constexpr int kRows = 4;", "constexpr int kRows = 5;") + edit("kRows = 5", "kRows = 6"),
        fenced(WITH_SIX),
        f"{SIX}\nThe file is then:\n{fenced(WITH_SIX)}",
    ],
)
def test_an_edit_is_read_however_it_is_wrapped(reply):
    assert sources(reply) == [WITH_SIX]


@pytest.mark.parametrize(
    ("search", "first", "last"),
    [
        ("static void scale(float* y, int n) {\n...\n}", 5, 9),
        ("  void run(const mkb::Op& op) override {\n  // ...\n  }", 12, 18),
        ("void run(const mkb::Op& op) override {\n...\n}", 12, 18),
        ("struct Twice : mkb::Kernel {\n...\nscale(y, n);", 11, 17),
        ("      y[i] = x[i];\n    }\n    scale(y, n);", 14, 17),
        ("    for (int i = 0; i < n; ++i) {", 13, 13),
    ],
)
def test_indentation_tells_like_lines_apart_and_dots_stand_for_any_lines(search, first, last):
    lines = BASE.split("\n")

    assert sources(edit(search, " new")) == ["\n".join([*lines[: first - 1], " new", *lines[last:]])]


def test_an_edit_without_indentation_gets_that_of_its_place():
    assert sources(edit("y[i] *= 2;", "y[i] *= 3;")) == [BASE.replace("*= 2", "*= 3")]


def test_an_empty_replacement_deletes_its_lines():
    assert sources("<<<<<<< SEARCH\n    scale(y, n);\n=======\n>>>>>>> REPLACE") == [
        BASE.replace("    scale(y, n);\n", "")
    ]


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (SIX + edit("y[i] *= 5;", ""), "edit 2 .* no line `y.i. .= 5;`, and the nearest is `y.i. .= 2;`"),
        (edit("y[i] = x[i];\n}\nshift(y);", ""), "where it has `shift.y.;`, the kernel has `scale.y, n.;`"),
        (edit("for (int i = 0; i < n; ++i) {", ""), r"2 places: kernel.cpp:6 .after `static void .* and kernel.cpp:13"),
        (edit("i < n", ""), "a part of a line in 2 places"),
        (edit("Rows = 4", ""), "matches nowhere"),
        (edit("", "int x;"), "must begin and end with lines of the kernel"),
        (edit("struct Twice : mkb::Kernel {\n...", ""), "must begin and end with lines of the kernel"),
        (edit("struct Twice : mkb::Kernel {\n...\n} twice;", ""), "after its `...`, nothing matches"),
        (edit("struct Twice : mkb::Kernel {\n...\n};", "struct A {\n...\n};"), "write out all the new lines"),
        (SIX.replace(">>>>>>> REPLACE", "") + THRICE, "does not end with"),
        (SIX.replace("=======\n", ""), "needs exactly one"),
        (f"## Variant: a\n{SIX}## Variant: b\n{edit('nowhere', '')}", "edit 2 "),
    ],
)
def test_an_edit_that_does_not_apply_is_named_with_the_reason(reply, problem):
    with pytest.raises(Malformed, match=problem):
        read(reply)


def test_the_edits_of_a_reply_that_was_cut_off_are_not_used():
    with pytest.raises(Malformed, match="cut off"):
        read(SIX, cut_off=True)


def test_a_plan_with_a_snippet_is_no_kernel():
    assert read('{"method": "unroll"}\n```cpp\nfor (int i = 0; i < n; i += 4) {}\n```') == []


def test_variants_share_what_comes_before_them_and_only_three_different_ones_count():
    five = fenced(BASE.replace("*= 2", "*= 5"))
    reply = f"{SIX}\n## Variant: as is\n\n**Variant 2: thrice**\n{THRICE}\n### Variant C - again\n{THRICE}"
    reply += f"## Variant: whole\n{five}\n## Variant: one too many\n{edit('*= 2', '*= 7')}"

    assert [variant.name for variant in read(reply)] == ["as is", "thrice", "whole"]
    assert sources(reply) == [WITH_SIX, WITH_SIX.replace("*= 2", "*= 3"), BASE.replace("*= 2", "*= 5")]


def test_an_edit_goes_to_the_file_that_it_names_or_else_the_one_that_has_its_lines():
    files = {"kernel.cpp": BASE, "rows.hpp": "constexpr int kRows = 4;\n"}

    (variant,) = read(f"`rows.hpp`\n```cpp\n{SIX}{THRICE}```", files)

    assert variant.kernel.files == {
        "kernel.cpp": BASE.replace("*= 2", "*= 3"),
        "rows.hpp": "constexpr int kRows = 6;\n",
    }


def test_an_mnn_operator_is_edited_too():
    (variant,) = read(f"CPUFloorAtZero.cpp\n```cpp\n{edit('x[i] > 0', 'x[i] >= 0')}```\n", FILES, "mnn")

    assert variant.kernel.files == FILES | {"CPUFloorAtZero.cpp": SOURCE.replace("x[i] > 0", "x[i] >= 0")}
