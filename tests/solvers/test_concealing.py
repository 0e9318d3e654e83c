import math
import pickle
import re

import pytest

from mkb.judge.findings import Findings
from mkb.judge.parent import compare_cycles
from mkb.solvers.concealing import concealed, concealed_findings, visible
from mkb.tasks.precision import at_precision
from tests.support import RELU, relu_kernel, relu_task

# Only a hidden draw has no positive value.
WHERE_HIDDEN = f"{RELU} if (n > 100 && *std::max_element(x, x + n) < 0) "
SEEN = []


class Curious:
    def solve(self, task, evaluator):
        kernel = relu_kernel(f'{RELU} std::printf("%g", x[0]); if (n < 100) y[0] = 4242;', top="#include <cstdio>")
        SEEN[:] = task, evaluator.evaluate(task, kernel)


def test_a_plug_in_is_judged_on_the_whole_task_and_sees_only_a_part(run):
    report = run(f"{__name__}:Curious")

    (task, shown), whole, recorded = SEEN, relu_task(), report.records[0].best.evaluation
    promised = ("id", "operator", "category", "about", "hash", "onnx")
    assert [getattr(task, name) for name in promised] == [getattr(whole, name) for name in promised]
    assert (task.describe(), task.other_cases) == (whole.describe(), ())
    assert whole.other_cases[0].onnx not in pickle.dumps(task)
    assert (shown.general, shown.general_problem) == (False, "it fails on another shape, which is hidden")
    assert (shown.seed, shown.printed, shown.speedup, shown.task_hash) == (0, "", recorded.speedup, whole.hash)
    assert recorded.seed and recorded.printed and "X[3, 7]" in recorded.general_problem
    assert (report.usage.prompt_tokens, report.usage.cost_usd) == (None, None)


def test_the_visible_task_can_still_be_put_in_halves():
    halved = at_precision(visible(relu_task()), "fp16")

    assert (halved.case.results[0].dtype, halved.hash) == ("float16", relu_task().hash)


def test_a_wrong_answer_on_hidden_values_shows_its_place_and_no_value(evaluator):
    whole = evaluator.evaluate(relu_task(), relu_kernel(f"{WHERE_HIDDEN} y[5] = 4242;"))

    shown = concealed(whole)

    assert "got 4242" in whole.message
    assert shown.message.endswith("1 of 4,096 elements; the worst is at [0, 5], and its values are hidden")
    assert "stated range" in shown.message
    assert all(map(math.isnan, (shown.mismatch.got, shown.mismatch.want, shown.mismatch.allowed)))
    assert (shown.status, shown.error_share, shown.mismatch.pattern) == ("wrong_result", None, None)
    assert "4242" not in shown.model_dump_json(include={"message", "mismatch"})

    as_parent = whole.model_copy(update={"parent_problem": compare_cycles(whole, whole)})
    assert "got 4242" in as_parent.parent_problem
    assert re.fullmatch(r"one of the two fails on [a-z ]+", concealed(as_parent).parent_problem)


@pytest.mark.parametrize(
    ("flaw", "field"),
    [(WHERE_HIDDEN, "message"), (f"{RELU} for (int i = 0; i < n; ++i) if (std::isinf(x[i]))", "general_problem")],
    ids=["inside the range", "beyond it"],
)
def test_an_exception_on_hidden_values_cannot_quote_them(evaluator, flaw, field):
    whole = evaluator.evaluate(relu_task(), relu_kernel(f'{flaw} throw std::runtime_error("saw a secret");'))

    assert "secret" in getattr(whole, field)
    assert "values" in getattr(concealed(whole), field)
    assert "secret" not in concealed(whole).model_dump_json()
    assert "secret" not in concealed_findings(Findings(profile_problem=getattr(whole, field))).profile_problem
