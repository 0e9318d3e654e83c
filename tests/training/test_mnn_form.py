from mkb import Kernel
from mkb.training.dialogue import prompt_rows
from mkb.training.reward import reward_function
from tests.scripted_model import fenced
from tests.solvers.mnn_form.operators import FILES
from tests.support import RELU_TASK, relu_kernel, relu_source, relu_task


def test_an_mnn_operator_keeps_its_files_and_its_row_earns_the_reward(mnn_evaluator, trial, stored_run, dataset):
    task, conditions = relu_task(), mnn_evaluator.conditions
    operator, adapted = (trial(task, kernel, conditions=conditions) for kernel in (Kernel(files=FILES), relu_kernel()))
    run = stored_run((task, [operator, adapted, trial(task, relu_kernel())]))

    summary, files = dataset(run, "--tasks", RELU_TASK, "--form", "mnn")

    (row,) = files["chat"]
    assert (row["form"], summary["left_out"]) == ("mnn", {"no_reply": 1, "other_target": 1})
    assert row["messages"][:1] == prompt_rows([task], mnn_evaluator)[0]["prompt"]
    assert "REGISTER_CPU_OP_CREATOR" in row["messages"][0]["content"]
    reward = reward_function([task], mnn_evaluator)
    correct, portable = reward(completions=[row["messages"][1:], fenced(relu_source())], task=[task.id] * 2)
    assert (correct > 0.6, portable) == (True, 0)
