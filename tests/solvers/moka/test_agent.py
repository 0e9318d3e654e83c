import signal
import subprocess
import threading

import pytest

from mkb import Kernel, MkbError, load_task
from mkb.compiler.runtime import KERNEL_HEADER
from mkb.kernels.library import LIBRARY
from mkb.runs.history import iterations_of
from mkb.solvers.prompting import PROMPTS
from mkb.targets.limits import HardwareLimits
from mkb.tasks import catalog
from tests.scripted_model import Fail, ScriptedModel
from tests.solvers.moka.script import code, repair, slow, speed_up
from tests.support import MKB, RELU, RELU_TASK, ROOT, mkb, mkb_json, relu_tasks, wait_until

INVENTED = RELU.replace("i < n", "i < op.input(0).numel()")
NO_TAIL = RELU.replace("i < n", "i < n - 3")


def outcomes(report):
    return [step.trial and step.trial.evaluation.status for step in iterations_of(report.records[0].samples[0])]


def test_a_task_goes_from_a_build_failure_to_wrong_to_correct_to_faster(run):
    script = [
        code(INVENTED),
        repair("no numel"),
        code(NO_TAIL),
        repair("the tail"),
        code(slow(300)),
        speed_up("one pass"),
        code(RELU),
    ]

    with ScriptedModel(*script) as server:
        report = run("moka", server, iterations=4)

    first, to_repair, after_repair, to_correct, after_correct, to_accelerate, after_accelerate = server.prompts
    assert outcomes(report) == ["compile_error", "wrong_result", "correct", "correct"]
    slower, faster = (trial.evaluation for trial in report.records[0].samples[0].trials[2:])
    assert faster.speedup > slower.speedup
    assert report.records[0].best.evaluation.kernel_hash == faster.kernel_hash
    assert (report.fcr, report.first_attempt.csr) == (1, 0)

    for prompt, evidence in [
        (first, ["X: float32[4, 1024]", "class Tensor", "MKB_KERNEL(Shrink)"]),
        (to_repair, ["kernel.cpp:8:", "Errors that involve other files", "In function Relu::run of kernel.cpp"]),
        (
            to_repair,
            ["Nearest to `numel`", "`int64_t size() const` (Tensor, mkb/kernel.hpp)", "  mkb/\n    kernel.hpp"],
        ),
        (after_repair, [INVENTED, "Diagnosis: no numel", "1. mend no numel"]),
        (to_correct, ["only the tail is wrong: the last 3", "Y = Relu(X)", "Y = ReLU(X) {slope=0}"]),
        (to_correct, ["from iteration 1: no numel. mend no numel => wrong_result"]),
        (after_correct, [NO_TAIL, "Diagnosis: the tail"]),
        (
            to_accelerate,
            [f"takes {slower.kernel_us:.1f} us", f"MNN takes {slower.baseline_us:.1f} us", "instruction sets: "],
        ),
        (
            to_accelerate,
            [
                "GB/s, of a measured peak of",
                "GFLOP/s",
                "% of that limit",
                "vectoriser\n\n- `for",
                "the tail => became correct",
            ],
        ),
        (after_accelerate, [slow(300), "Method: one pass"]),
    ]:
        for expected in evidence:
            assert expected in prompt


def test_the_debugger_is_shown_the_line_of_a_crash(run):
    with ScriptedModel(code("\n\ny[n + 9000] = 0;"), repair("x"), "no code") as server:
        run("moka", server, iterations=2)

    assert "SIGSEGV" in server.prompts[1]
    assert "AddressSanitizer stopped on a write" in server.prompts[1]
    assert "at kernel.cpp:10" in server.prompts[1]


@pytest.mark.parametrize(("strategy", "base"), [("best", slow(30)), ("paper", slow(3000))])
def test_acceleration_starts_from_the_best_kernel_or_as_in_the_paper_from_the_last(run, known_peaks, strategy, base):
    with ScriptedModel(code(slow(30)), speed_up("a bad idea"), code(slow(3000)), speed_up("next"), "no code") as server:
        run("moka", server, iterations=3, strategy=strategy)

    assert base in server.prompts[3]
    assert base in server.prompts[4]
    assert "apply a bad idea => only 0." in server.prompts[3]


def test_a_failed_acceleration_gets_two_repairs_and_then_becomes_a_lesson(run, known_peaks):
    script = [code(slow(30)), speed_up("magic"), code("one"), repair("a"), code("two"), repair("b"), code("three")]

    with ScriptedModel(*script, speed_up("sense"), "no code") as server:
        report = run("moka", server, iterations=5)

    plans = [step.plan for step in iterations_of(report.records[0].samples[0])[1:]]
    assert [(plan.role[:3], plan.base) for plan in plans] == [("acc", 0), ("deb", 1), ("deb", 2), ("acc", 0)]
    assert "magic => compile_error" in server.prompts[7]
    assert report.fcr == 1


def test_the_search_stops_at_the_hardwares_limit(run, monkeypatch, tmp_path):
    monkeypatch.setattr(
        "mkb.targets.observation.measured_limits", lambda _: HardwareLimits(flop_rate=50_000, traffic=1e6)
    )
    (tmp_path / "task.yaml").write_text("operator: Shrink\ntasks: [{id: no_baseline, inputs: {input: [64]}}]")

    with ScriptedModel(code("for (int i = 0; i < n; ++i) y[i] = std::abs(x[i]) > 0.5f ? x[i] : 0;")) as server:
        report = run("moka", server, tasks=[load_task(tmp_path / "task.yaml")])

    assert len(server.requests) == 1
    assert "what the hardware allows" in report.records[0].samples[0].ending


def test_a_malformed_reply_is_asked_for_again_once_with_the_reason(run):
    with ScriptedModel("Hello!", code("oops"), '{"diagnosis": "x"}', "still no plan", code(RELU)) as server:
        report = run("moka", server, iterations=2)

    assert "That cannot be used: the reply holds no code" in server.prompts[1]
    assert "That cannot be used: `steps`: field required" in server.prompts[3]
    assert "Find the cause of that verdict" in server.prompts[4]
    assert outcomes(report) == ["compile_error", "correct"]


def test_a_model_that_never_writes_code_uses_up_its_iterations(run):
    with ScriptedModel("Hello!") as server:
        report = run("moka", server, iterations=3)

    assert (len(server.requests), report.csr, report.results[0].message) == (6, 0, "no reply held a kernel")


def test_each_role_can_have_its_own_model(run, known_peaks):
    with ScriptedModel(code("oops"), repair("a"), code(slow(30)), speed_up("b"), code("oops")) as server:
        run("moka", server, iterations=3, debugger_model="openai/d", accelerator_model="openai/a")

    assert [request["model"] for request in server.requests] == ["scripted", "d", "scripted", "a", "scripted"]


def test_lessons_carry_over_to_similar_operators_only(run):
    tasks = relu_tasks(3)
    tasks[2] = tasks[2].model_copy(update={"category": "matrix", "operator": "Gemm"})

    with ScriptedModel(*[code("oops"), repair("a rare insight"), code("oops")] * 3) as server:
        run("moka", server, tasks=tasks, iterations=2)

    assert "relu_0 (Relu): a rare insight. mend a rare insight => compile_error" in server.prompts[4]
    assert "a rare insight" not in server.prompts[7]


def test_a_prompt_that_overflows_loses_its_oldest_history_first(run):
    def refusing_the_oldest(prompt):
        return Fail(400, "This model's maximum context length is 4096 tokens") if "oldest" in prompt else repair("c")

    script = [code("oops"), repair("oldest " * 40), code("oops"), repair("newest"), code("oops")]
    with ScriptedModel(*script, refusing_the_oldest, refusing_the_oldest, "no code") as server:
        report = run("moka", server, iterations=4)

    assert "oldest" in server.prompts[5]
    assert "newest => compile_error" in server.prompts[6]
    assert iterations_of(report.records[0].samples[0])[3].plan.summary == "c"


def test_a_context_that_cannot_hold_even_the_short_first_prompt_stops_the_run(run):
    refusal = Fail(400, "the request exceeds the available context size")

    with ScriptedModel(refusal) as server, pytest.raises(MkbError, match=r"lower --max-tokens.*available context"):
        run("moka", server, context_tokens=1000)

    assert ["class Tensor" in prompt for prompt in server.prompts] == [False]


def test_the_other_shapes_are_never_shown(run, known_peaks):
    with ScriptedModel(code(slow(30).replace("i < n", "i < 4096")), speed_up("a"), "no code") as server:
        run("moka", server, iterations=2)

    assert "not general" in server.prompts[1]
    assert not any("[3, 7]" in prompt for prompt in server.prompts)


def test_what_a_recording_did_not_finish_its_replay_leaves_incomplete(run, tmp_path):
    with ScriptedModel(Fail(503)) as server:
        run("moka", server)

    assert not run("moka", model=f"replay:{tmp_path / 'run'}", out="again").complete


def test_nothing_of_the_library_reaches_a_prompt(run, known_peaks):
    task = load_task("hardswish_mobilenet_stem")
    right = "for (int64_t i = 0; i < n; ++i) y[i] = x[i] * std::clamp(x[i] / 6 + 0.5f, 0.f, 1.f);"
    script = [
        code("simd::load(x); Floats v;"),
        repair("a"),
        code(""),
        repair("b"),
        code(right),
        speed_up("c"),
        "no code",
    ]

    with ScriptedModel(*script) as server:
        report = run("moka", server, tasks=[task], iterations=4)

    assert outcomes(report) == ["compile_error", "wrong_result", "correct", None]
    shown = " ".join("\n".join(server.prompts).split())
    ours = " ".join((code("") + (PROMPTS / "example.cpp").read_text() + KERNEL_HEADER.read_text()).split())
    for path in LIBRARY.rglob("*.[ch]pp"):
        assert path.suffix == ".cpp" or path.name not in shown
        for line in (" ".join(line.split()) for line in path.read_text().splitlines()):
            assert len(line) < 45 or line in ours or line not in shown


def test_the_example_is_an_operator_from_outside_the_catalog_and_is_right(evaluator, tmp_path):
    (tmp_path / "task.yaml").write_text(
        "operator: Shrink\ntasks: [{id: s, attributes: {bias: 1}, inputs: {input: [40000]}}]"
    )

    assert "Shrink" not in {task.operator for task in catalog.listings().values()}
    assert evaluator.evaluate(load_task(tmp_path / "task.yaml"), Kernel.load(PROMPTS / "example.cpp")).correct


def test_a_killed_run_resumes_without_paying_for_a_reply_twice(run, tmp_path):
    reached, killed = threading.Event(), threading.Event()

    def hang(_):
        reached.set()
        killed.wait(120)
        return "too late"

    with ScriptedModel(code("oops"), repair("a"), hang, code(RELU)) as server:
        arguments = ["run", "--solver", "moka", "--model", "m", "--api-base", server.url, "--iterations", "2"]
        with subprocess.Popen([MKB, *arguments, "--tasks", RELU_TASK, "--out", tmp_path / "run"]) as process:
            wait_until(lambda: reached.is_set() or process.poll() is not None, 600)
            process.kill()
        killed.set()
        assert process.returncode == -signal.SIGKILL
        report = run("moka", server, model="m", iterations=2)

    steps = report.records[0].samples[0].steps
    assert [step.kind for step in steps] == ["reply", "trial", "reply", "plan", "reply", "trial"]
    assert (report.fcr, len(server.requests)) == (1, 4)


@pytest.mark.system
def test_the_shipped_example_replays_and_says_so(tmp_path):
    result = mkb("run", "--solver", "moka", "--model", f"replay:{ROOT / 'examples/moka'}", "--out", tmp_path)

    assert result.returncode == 0, result.stderr
    for shown in (result.stdout, (tmp_path / "report.html").read_text()):
        assert "This is a REPLAY" in shown
        assert "model-written" in shown
    report = mkb_json("report", tmp_path)
    assert (report["fcr"], report["settings"]["iterations"]) == (1, 5)
