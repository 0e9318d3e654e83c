import re

import pytest

from mkb import load_task
from mkb.compiler.runtime import KERNEL_HEADER
from mkb.solvers.prompting import PROMPTS, Prompts
from mkb.tasks.task import Distribution
from tests.support import relu_task

BLOCK = """format: 2
nodes: ["wide = Conv(x, w)", "y = Relu(wide)"]
inputs: {x: [1, 2, 3, 3], w: {shape: [2, 2, 1, 1], constant: true}}
tasks: [{id: block}]
"""


@pytest.fixture
def first_prompts(evaluator, tmp_path):
    (tmp_path / "block.yaml").write_text(BLOCK)
    tasks = relu_task(), load_task(tmp_path / "block.yaml")
    return [next(Prompts(None).render("write", task, evaluator))[0].content for task in tasks]


def test_tasks_share_all_that_comes_before_the_task_and_see_only_what_they_need_of_the_header(first_prompts):
    node, block = first_prompts

    assert node.partition("# The task")[0] == block.partition("# The task")[0]
    assert [("GraphNode" in each, "Packed8" in each, "has_input" in each) for each in (node, block)] == [
        (False, False, True),
        (True, True, False),
    ]


def test_each_declaration_that_is_shown_is_in_the_real_header():
    def plain(code):
        return " ".join(re.sub(r"//.*|/\*|\*/", "", code).split())

    shown = re.search(r"```cpp\n(.*)```", (PROMPTS / "header.md.j2").read_text(), re.DOTALL)[1]
    declarations = [plain(line).rstrip(";") for line in shown.splitlines() if ";" in plain(line)]
    real = plain(KERNEL_HEADER.read_text()).replace("int i )", "int i)")

    assert len(declarations) > 20
    assert [each for each in declarations if each not in real] == []


@pytest.mark.parametrize(
    "value", ["2147483647", "-2147483648", "16777217", "0.49999997", "-0", "1e-05", "3.4e+38", "inf"]
)
def test_an_edge_value_is_shown_with_all_its_digits(value):
    assert str(Distribution(low=0, high=1, values=(float(value),), share=1)) == f"one of {value}"
