from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkb.solvers.replies import extract_source
from tests.scripted_model import Say, ScriptedModel
from tests.support import relu_source

CODE = relu_source()
DRAFT = relu_source("draft;")
INDENTED = "".join(f"   {line}" for line in f"```cpp\n{CODE}```\n".splitlines(keepends=True))

WITH_A_KERNEL = {
    "prose": f"Sure! I use `run`.\n\n```cpp\n{CODE}```\n\nThis is fast.",
    "crlf": f"Sure.\n```cpp\n{CODE}```\n".replace("\n", "\r\n"),
    "c++": f"```C++\n{CODE}```",
    "no label": f"```\n{CODE}```",
    "a title": f"```cpp title=relu.cpp\n{CODE}```",
    "tildes": f"~~~cpp\n{CODE}~~~",
    "in a list": f"1. The kernel:\n{INDENTED}",
    "glued fences": f"Here: ```cpp\n{CODE.rstrip()}```",
    "only the closing think": f"Try:\n```cpp\n{DRAFT}```\nNo.</think>\n```cpp\n{CODE}```",
    "an open fence in reasoning": f"<think>```cpp\n{DRAFT}</think>```cpp\n{CODE}```",
    "a second version": f"```cpp\n{DRAFT}```\nOops:\n```cpp\n{CODE}```",
    "later snippets": f"```cpp\n{CODE}```\nIt ends in\n```cpp\nMKB_KERNEL(Relu)\n```\n```sh\ng++ k.cpp; ./a.out\n```",
    "marks in prose": f"Here it is in a ```cpp block:\n```cpp\n{CODE}```",
    "wrapped": f"```markdown\nThe kernel:\n```cpp\n{CODE}```\n```",
    "in parts": "```cpp\n{}\n```\nThen:\n```cpp\n{}```".format(*CODE.replace("struct", "@struct").split("@")),
    "a recap": f"```cpp\n{CODE}```\nSo:\n```cpp\nvoid run(const Op&) {{ ... }}\nMKB_KERNEL(Relu)\n```",
    "no fence": f"The kernel:\n{CODE}\nThat is all.",
    "never closed": f"```cpp\n{CODE}",
}
WITHOUT = {
    "null": Say(None, usage={"prompt_tokens": 1000, "completion_tokens": 1}),
    "refusal": Say("I cannot help with that; sorry."),
    "a draft and no answer": Say(f"```cpp\n{DRAFT}```\n</think>I give up."),
    "cut off in the code": Say(f"```cpp\n{CODE[:200]}", "length"),
    "cut off in reasoning": Say(f"<think>```cpp\n{DRAFT}```\nBut", "length"),
}


@pytest.fixture(scope="module")
def judging_once(evaluator):
    """Most of these replies hold the very same source."""
    evaluations = {}

    def evaluate(task, kernel, parent):
        if kernel.hash not in evaluations:
            evaluations[kernel.hash] = evaluator.evaluate(task, kernel)
        return evaluations[kernel.hash]

    return SimpleNamespace(evaluate=evaluate, conditions=evaluator.conditions, device=evaluator.device)


@pytest.mark.parametrize("reply", WITH_A_KERNEL.values(), ids=WITH_A_KERNEL)
def test_the_kernel_is_found_in_a_reply_as_it_really_comes(run, judging_once, reply):
    with ScriptedModel(reply) as server:
        report = run("oneshot", server, evaluator=judging_once)

    assert report.records[0].best.kernel.files["kernel.cpp"].split() == CODE.split()
    assert report.fcr == 1


@pytest.mark.parametrize("reply", WITHOUT.values(), ids=WITHOUT)
def test_a_reply_with_no_code_counts_as_not_compiled(run, reply):
    with ScriptedModel(reply) as server:
        report = run("oneshot", server)

    assert (report.complete, report.csr, report.results[0].status) == (True, 0, "no_kernel")
    assert report.usage.cut_off == (reply.finish_reason == "length")
    assert len(server.requests) == 1


def test_code_that_forgets_to_register_is_still_passed_to_the_compiler():
    assert extract_source("```cpp\nint a;\n```\n```cpp\nstruct Long { int a; };\n```") == "struct Long { int a; };\n"


@given(st.text(alphabet="ab .,\n*#"), st.lists(st.sampled_from(["```", "~~~", "cpp", "\n", "<think>", "x;"])))
def test_nothing_in_the_reasoning_or_in_prose_changes_the_answer(prose, reasoning):
    assert extract_source(f"{''.join(reasoning)}</think>{prose}\n```cpp\n{CODE}```\n{prose}").split() == CODE.split()
