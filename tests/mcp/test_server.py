"""`mkb mcp`, as an agent meets it."""

import os
import re
import shutil
import signal

import pytest

from mkb.runs.folder import RunFolder
from mkb.runs.metrics import report_on
from tests.mcp.client import connected, id_in
from tests.support import RELU, RELU_TASK, mkb, processes_in, relu_source, wait_until

TASK = "relu.yaml"
# Each pass over the data takes longer than the whole of a plain kernel.
PASSES = "constexpr int kPasses = 40;  // tune: 0, 40\n"
DAWDLE = f"for (volatile int64_t i = 0; i < kPasses * n; i = i + 1) {{}} {RELU}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    shutil.copy(RELU_TASK, folder)
    return folder


@pytest.fixture(scope="module")
def agent(folder):
    with connected(cwd=folder) as agent:
        yield agent


def test_the_main_tools_have_exactly_their_arguments(agent):
    tools = {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}

    arguments = {name: list(tools[name].input_schema["properties"]) for name in ("list_tasks", "show_task", "evaluate")}
    assert arguments == {"list_tasks": [], "show_task": ["task"], "evaluate": ["task", "source"]}
    assert all(tool.description for tool in tools.values())


def test_tasks_are_listed_and_shown_without_their_other_shapes(agent):
    listed, shown = agent.call("list_tasks"), agent.call("show_task", task=TASK)

    assert all(word in listed for word in ("layernorm_encoder", "inverted_residual:", "int8_matrix:"))
    assert "X: float32[4, 1024]" in shown and "instruction sets" in shown and "MKB_KERNEL" in shown
    assert "[3, 7]" not in shown + agent.call("starter", task=TASK)
    assert "epsilon = 1e-05" in agent.call("show_task", task="layernorm_encoder")


def test_the_time_to_beat_is_given_before_any_kernel(agent):
    assert re.match(r"MNN takes [\d.]+ [um]s.*\nThe least that \w+ allows is", agent.call("baseline", task=TASK))


def test_the_starter_compiles_and_its_mistake_on_ordinary_values_is_shown(agent):
    answer = agent.call("evaluate", task=TASK, source=agent.call("starter", task=TASK))

    assert answer.startswith("relu_small: wrong_result (kernel k")
    assert "got 0, wanted" in answer
    assert "make it correct first" in agent.error("tune", task=TASK, kernel=id_in(answer))


def test_examining_finds_the_line_of_a_crash(agent):
    answer = agent.call("evaluate", task=TASK, source=relu_source("for (int i = 0; i < 99999999; ++i) y[i] = x[0];"))

    assert "crashed" in answer
    assert "kernel.cpp:8" in agent.call("examine", task=TASK, kernel=id_in(answer))


def test_a_kernel_of_two_files_is_tuned_and_compared_and_nothing_hidden_is_shown(agent):
    body = f'{DAWDLE} if (n < 100) y[0] = 4242; static int once = std::fputs("chatter", stderr); (void)once;'
    files = {"relu.cpp": "#include <cstdio>\n" + relu_source(body, top='#include "sizes.hpp"'), "sizes.hpp": PASSES}

    first = agent.call("evaluate_files", task=TASK, files=files)
    tuned = agent.call("tune", task=TASK, kernel=id_in(first), seconds=3600)
    compared = agent.call("compare", task=TASK, kernel=id_in(first), parent=id_in(tuned))

    assert "no: it fails on another shape, which is hidden" in first
    assert "It chose kPasses = 0" in tuned and tuned.endswith("This is your best kernel so far.")
    assert "kPasses = 0;" in agent.call("show_kernel", task=TASK, kernel=id_in(tuned))
    assert f"Your best kernel so far is {id_in(tuned)}" in compared
    assert not any(word in first + tuned + compared for word in ("[3, 7]", "got 4242", "chatter", "seed"))


@pytest.mark.parametrize(
    ("name", "says"),
    [("Tensor", "shape()"), ("op.attr", "attr("), ("Tensor::numel", "size()"), ("parallel", "parallel_for")],
)
def test_a_declaration_is_looked_up(agent, name, says):
    assert says in agent.call("look_up", name=name)


@pytest.mark.parametrize(
    ("tool", "arguments", "says"),
    [
        ("show_task", {"task": "layernorm_encodr"}, "did you mean layernorm_encoder"),
        ("show_task", {"task": "a\0.yaml"}, "takes a task's id"),
        ("evaluate", {"task": TASK}, "source"),
        ("evaluate_files", {"task": TASK, "files": {"../k.cpp": ""}}, "cannot name a kernel's file"),
        ("examine", {"task": TASK, "kernel": "k0"}, "has no kernel 'k0'"),
        ("look_up", {"name": "how do I add?"}, "not a C++ name"),
    ],
)
def test_a_bad_call_is_a_tool_error_that_names_the_cause(agent, tool, arguments, says):
    assert says in agent.error(tool, **arguments)


def test_a_python_task_is_not_run(agent, folder):
    (folder / "task.py").write_text("open('ran', 'w')\ndef get_inputs(): pass\n")

    refusal = mkb("mcp", "--tasks", "task.py", cwd=folder)

    assert "runs none" in agent.error("evaluate", task="task.py", source=relu_source())
    assert (refusal.returncode, refusal.stdout) == (2, "") and "runs none" in refusal.stderr
    assert not (folder / "ran").exists()


def test_a_run_is_scored_after_a_kill_and_resumes_and_a_long_call_blocks_nothing(tmp_path, home):
    options = ("--out", tmp_path / "run", "--model", "mine", "--tasks", RELU_TASK, "erf_gelu_encoder", "--timeout", 600)
    with connected(*options, cwd=tmp_path, mode="legacy") as agent:
        first = id_in(agent.call("evaluate", task="relu_small", source=relu_source()))
        assert "leave out" in agent.error("show_task", task="layernorm_encoder")
        (server,) = (pid for command, pid in processes_in(tmp_path).items() if "\0mcp\0" in command)
        os.kill(server, signal.SIGKILL)

    report = report_on(RunFolder(tmp_path / "run"))
    assert [result.status for result in report.results] == ["correct", "incomplete"]
    assert (report.fcr, report.settings.solver, report.settings.model) == (0.5, "mcp", "mine")
    assert (report.usage.prompt_tokens, report.usage.completion_tokens, report.usage.cost_usd) == (None, None, None)

    with connected(*options, cwd=tmp_path) as agent:
        endless = agent.start("evaluate", task="relu_small", source=relu_source('for (;;) asm volatile("");'))
        wait_until(lambda: any("runner" in line for line in processes_in(home / "scratch")))
        assert f"Your best kernel so far is {first}" in agent.call("show_task", task="relu_small")
        assert endless.cancel()

    wait_until(lambda: not processes_in(home / "scratch"))
    assert "used 1 evaluation. Its tokens and its cost are unknown" in mkb("report", tmp_path / "run").stdout
