import json
import shutil
import signal
import subprocess
import sys
import tomllib

import pytest

from tests.support import MKB, RELU, RELU_TASK, ROOT, mkb, mkb_json, processes_in, relu_source, wait_until

CONTRACT = "schema task task_hash conditions status message diagnostics kernel_us baseline_us"
CONTRACT += " speedup speedup_interval general seed target"


@pytest.fixture
def kernel(tmp_path):
    def write(*body, **parts):
        (tmp_path / "relu.cpp").write_text(relu_source(*body, **parts))
        return tmp_path / "relu.cpp"

    return write


def test_eval_prints_the_contracts_fields_and_nothing_that_the_kernel_printed(kernel):
    result = mkb_json("eval", RELU_TASK, kernel(top="#include <cstdio>", prepare='puts("}{");'), "--threads", 2)

    assert set(CONTRACT.split()) <= result.keys()
    assert (result["status"], result["conditions"]["threads"], result["target"]) == ("correct", 2, "host")


def test_a_nan_is_text_in_json(kernel):
    assert mkb_json("eval", RELU_TASK, kernel(""), status=1)["mismatch"]["got"] == "NaN"
    assert "Infinity" in mkb_json("tasks", "show", "erf_gelu_encoder")["inputs"][0]["edges"][1]["values"]


def test_eval_exits_1_and_shows_the_line_of_an_error(kernel):
    result = mkb("eval", RELU_TASK, kernel("y[0] = oops;"))

    assert result.returncode == 1
    assert "relu.cpp:8:12: error:" in result.stdout
    assert "| y[0] = oops;" in result.stdout


def test_eval_can_explain_a_crash_and_prints_no_escape_code(kernel):
    result = mkb("eval", RELU_TASK, kernel('puts("\\x1b[2J");\ny[n] = 0;', top="#include <cstdio>"), "--explain")

    assert "outside a tensor, at relu.cpp:9" in result.stdout
    assert "?[2J" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        (["eval", "softmax_atention", "k.cpp"], "unknown_task", "did you mean softmax_attention"),
        (["eval", RELU_TASK, "missing.cpp"], "bad_kernel", "missing.cpp: no such file"),
        (["eval", RELU_TASK], "usage", "KERNEL"),
        (["eval", "--zzz"], "usage", "--zzz. See --help."),
        (["run", "--solver", "library", "--out", "o", "--samples", "0"], "usage", "--samples"),
        (
            ["run", "--solver", "oneshot", "--model", "gpt-5", "--tasks", RELU_TASK, "--out", "o"],
            "no_api_key",
            "OPENAI_API_KEY",
        ),
        (["report", "."], "bad_run", "not a run's folder"),
        (["tasks", "list", "--category", "poolin"], "bad_option", "did you mean pooling"),
    ],
)
def test_what_cannot_be_done_exits_2_with_the_cure(tmp_path, arguments, code, says):
    error = mkb_json(*arguments, status=2, cwd=tmp_path)["error"]

    assert error["code"] == code
    assert says in error["message"]
    assert not list(tmp_path.iterdir())


def test_a_missing_compiler_gets_the_cure(kernel, tmp_path):
    result = mkb("eval", RELU_TASK, kernel(), PATH=str(tmp_path), CXX="")
    checks = {check["name"]: check for check in mkb_json("doctor", status=2, PATH=str(tmp_path), CXX="")["checks"]}

    assert (result.returncode, result.stdout) == (2, "")
    assert "apt install g++" in result.stderr
    assert "apt install g++" in checks["compiler"]["detail"]
    assert (checks["mnn"]["ok"], checks["evaluation"]["detail"]) == (True, "needs the compiler")


def test_doctor_judges_a_real_kernel():
    assert "times as fast as MNN" in mkb_json("doctor")["checks"][-1]["detail"]


def test_tasks_are_listed_and_shown():
    listed = {task["id"]: task for task in mkb_json("tasks", "list")}
    shown = mkb_json("tasks", "show", "layernorm_encoder")

    assert (listed["layernorm_encoder"]["operator"], listed["layernorm_encoder"]["category"]) == (
        "LayerNormalization",
        "normalization",
    )
    assert [(tensor["shape"], tensor["constant"]) for tensor in shown["inputs"][:2]] == [
        ([1, 128, 768], False),
        ([768], True),
    ]
    assert "epsilon = 1e-05" in mkb("tasks", "show", "layernorm_encoder").stdout


def test_a_users_solver_runs_from_the_current_folder_and_the_run_is_reported(tmp_path, kernel):
    kernel(RELU)
    lines = [
        "import os, mkb",
        "class Mine:",
        " def solve(self, task, evaluator):",
        "  print('chat'); os.system('echo more')",
    ]
    (tmp_path / "agent.py").write_text("\n".join([*lines, "  return mkb.Kernel.load('relu.cpp')"]))

    ran = mkb_json(
        "run", "--solver", "agent:Mine", "--tasks", RELU_TASK, "erf_gelu_encoder", "--out", "a", cwd=tmp_path
    )
    table = mkb("report", "a", "--csv", "a.csv", "--html", "pages/a.html", cwd=tmp_path).stdout

    assert (ran["tasks"], ran["csr"], ran["fcr"], list(ran["fast_p"])) == (2, 1, 0.5, ["0.5", "1.0", "1.5"])
    assert mkb_json("report", "a", cwd=tmp_path) == ran
    assert json.loads((tmp_path / "a/manifest.json").read_text())["settings"]["solver"] == "agent:Mine"
    assert "MNN 3.6.1" in table
    assert ["overall", "2", "100.0%", "50.0%"] in [line.split()[:4] for line in table.splitlines()]
    assert (tmp_path / "a.csv").read_text().startswith("run,solver")
    assert (tmp_path / "pages/a.html").read_text() == (tmp_path / "a/report.html").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_kernel_does_not_outlive_an_interrupted_command(kernel, home, number):
    scratch = home / "scratch"
    command = [MKB, "eval", RELU_TASK, kernel('for (;;) asm volatile("");'), "--timeout", "600"]

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_until(lambda: any("runner" in line for line in processes_in(scratch)))
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]

    wait_until(lambda: not processes_in(scratch))
    leftovers = list(scratch.iterdir())
    assert len(leftovers) == (number == signal.SIGKILL)
    for folder in leftovers:
        shutil.rmtree(folder)


def test_the_version_is_the_packages():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert mkb("--version").stdout == f"mkb {version}\n"


@pytest.mark.parametrize(
    ("modules", "heavy"),
    [
        ("mkb.cli.main", {"numpy", "onnx", "litellm", "rich", "mcp"}),
        (
            "mkb.reports.verdict, mkb.cli.location, mkb.pipeline.evaluator, mkb.engines.mnn.engine, mkb.tasks.catalog",
            {"onnx", "onnxruntime"},
        ),
    ],
    ids=["help", "compiler"],
)
def test_neither_help_nor_the_compiler_waits_for_heavy_imports(modules, heavy):
    probe = f"import sys, {modules}; print(*{heavy} & set(sys.modules))"

    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout == "\n"
