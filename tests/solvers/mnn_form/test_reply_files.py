import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkb import Kernel
from mkb.runs.records import Reply
from mkb.solvers.mnn_form.facts import EXAMPLES
from mkb.solvers.replies import Malformed, kernel_in
from tests.solvers.mnn_form.operators import FILES, HEADER, SOURCE, answer, block
from tests.support import relu_source

H, C = "CPUFloorAtZero.hpp", "CPUFloorAtZero.cpp"
BASE = Kernel(files=FILES)
CHANGED = SOURCE.replace("x[i] > 0", "0 < x[i]")

NAMED = {
    "as asked": answer(),
    "source first": f"{C}\n{block(SOURCE)}{H}\n{block(HEADER)}",
    "headings": f"### 1. `source/backend/cpu/{H}`\n\n{block(HEADER)}\n**{C}:**\n\n{block(SOURCE)}",
    "in the fence": block(HEADER, f"cpp title={H}") + block(SOURCE, f"cpp:{C}"),
    "as the label": block(HEADER, H) + block(SOURCE, C),
    "in comments": block(f"// File: {H}\n{HEADER}") + block(f"//\n//  {C}\n//  MNN\n//\n{SOURCE}"),
    "in one block": block(f"// ==== {H} ====\n{HEADER}// {H}\n\n/* {C} */\n{SOURCE}"),
    "only the source": f"Here are {H} and {C}.\n{block(HEADER)}Then {C}:\n{block(SOURCE)}",
    "a second version": answer(CHANGED) + f"Oops:\n{block(SOURCE)}",
    "quoted again": answer() + f"In {C}:\n{block('y[i] = 0;')}It ends in\n{block('REGISTER_CPU_OP_CREATOR(A, B);')}",
    "an edit to MNN's list": answer() + f"Add to CPUOPRegister.cpp:\n{block('extern void ___A__B__();')}",
    "a build file": answer() + block(f"add_library(x {C});\n", "cmake"),
    "a draft in reasoning": f"<think>Other.cpp\n{block(CHANGED)}</think>{answer()}",
    "crlf": answer().replace("\n", "\r\n"),
    "never closed": answer().removesuffix("```\n"),
}


def read(text, base=None, *, cut_off=False):
    return kernel_in(Reply.model_construct(text=text, cut_off=cut_off), "mnn", base).files


def code(files):
    return {
        name: [line for line in text.splitlines() if line and not line.startswith(("//", "/*"))]
        for name, text in files.items()
    }


@pytest.mark.parametrize("reply", NAMED.values(), ids=NAMED)
def test_files_are_found_under_their_names(reply):
    assert code(read(reply)) == code(FILES)


def test_an_unnamed_header_takes_the_name_that_includes_it():
    assert read(block(HEADER) + block(SOURCE)) == {H: HEADER, "kernel.cpp": SOURCE}


@pytest.mark.parametrize("kind", ["atomic", "geometric", "composite", "custom"])
def test_an_example_is_read_back_as_the_prompt_shows_it(kind):
    files = Kernel.load(EXAMPLES / kind).files

    assert read("".join(f"{name}\n{block(text)}" for name, text in files.items())) == files


def test_a_revision_keeps_the_files_that_it_leaves_out():
    header = HEADER.replace("explicit ", "")

    assert read(answer(CHANGED, header=None), BASE) == read(block(CHANGED), BASE) == {C: CHANGED, H: HEADER}
    assert read(f"{H}\n{block(header)}", BASE) == {C: SOURCE, H: header}


def test_a_revision_under_new_names_leaves_no_old_file_behind():
    assert list(read(answer().replace("FloorAtZero", "Fast"), BASE)) == ["CPUFast.cpp", "CPUFast.hpp"]


def test_an_operator_that_forgets_to_register_is_still_judged():
    source = SOURCE.replace("REGISTER_CPU_OP_CREATOR(", "// (")

    assert read(answer(source))[C] == read(block(source))["kernel.cpp"] == source


@pytest.mark.parametrize(
    ("reply", "base", "cut_off", "says"),
    [
        (block(relu_source()), None, False, "not an MNN operator"),
        (block(relu_source()), BASE, False, "not an MNN operator"),
        (block(relu_source(top="// MNN::Tensor, REGISTER_CPU_OP_CREATOR(A, B)")), None, False, "not an MNN operator"),
        (f"{H}\n{block(HEADER)}", None, False, "no source file"),
        (answer()[:-300], BASE, True, "cut off"),
        ("It is fine as it is.", BASE, False, "holds no code"),
    ],
    ids=["portable", "portable revision", "disguised", "only a header", "cut off", "prose"],
)
def test_a_reply_that_is_no_operator_says_why(reply, base, cut_off, says):
    with pytest.raises(Malformed, match=says):
        read(reply, base, cut_off=cut_off)


@given(st.lists(st.sampled_from(["```cpp\n", "```\n", f"// {H}\n", f"{C}\n", "../a.cpp\n", HEADER, SOURCE, "/*"])))
def test_any_reply_gives_a_kernel_or_a_reason(parts):
    try:
        files = read("".join(parts), BASE)
    except Malformed:
        return
    assert not any("/" in name for name in files)
