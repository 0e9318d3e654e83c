import re

import pytest

from mkb import Kernel, LocalEvaluator, load_task
from mkb.compiler.device import PhoneState
from mkb.solvers.prompting import PROMPTS
from mkb.tasks.precision import at_precision
from tests.scripted_model import ScriptedModel, fenced
from tests.solvers.moka.script import code, slow, speed_up
from tests.support import RELU, half_relu_source, mkb, program, relu_task

PHONE = PhoneState(
    **dict.fromkeys(("load", "cpu_celsius", "battery_celsius", "battery_percent", "thermal_status")),
    soc="A SoC",
    android="14",
    build="a build",
    core_khz={0: 1_800_000, 1: 1_800_000, 2: 3_000_000},
    cores_used=(2,),
    allowed_khz=2_900_000,
    discarded=0,
)


def test_the_accelerator_is_told_of_the_phone_and_the_counters(run, evaluator, monkeypatch):
    evaluate, facts = evaluator.evaluate, {"phone": PHONE, "counters": {"cycles": 900, "cache_misses": 7}}
    monkeypatch.setattr(
        evaluator, "evaluate", lambda *given, **named: evaluate(*given, **named).model_copy(update=facts)
    )
    monkeypatch.setattr("mkb.targets.observation.measured_limits", lambda _: None)

    with ScriptedModel(code(slow(3)), speed_up("one pass"), code(RELU)) as server:
        run("moka", server, iterations=2)

    for fact in ("on core 2, at up to 2900 MHz", "1 of 3000 MHz, 2 of 1800 MHz", "900 cycles, 7 cache misses"):
        assert fact in server.prompts[1]


def test_on_an_emulator_moka_stops_once_correct_and_the_report_has_no_speed(run, tmp_path):
    program("qemu-aarch64")
    with ScriptedModel(code(RELU)) as server:
        report = run("moka", server, iterations=3, evaluator=LocalEvaluator(target="qemu-arm64"))

    assert len(server.prompts) == 1
    assert "arm64" in server.prompts[0]
    assert (report.fcr, report.geomean_speedup) == (1, None)
    assert "nothing was timed" in mkb("report", tmp_path / "run").stdout


@pytest.mark.system
def test_on_a_simulated_core_moka_speeds_a_kernel_up_from_its_hot_loop(run, simulator, tmp_path):
    script = (code(slow(8)), speed_up("fewer passes"), code(slow(4)), speed_up("one pass"), code(RELU))
    with ScriptedModel(*script) as server:
        report = run("moka", server, iterations=3, evaluator=simulator, target="sim:cortex-a715")

    first, second, third = (trial.evaluation for trial in report.records[0].samples[0].trials)
    assert first.kernel_cycles > second.kernel_cycles > third.kernel_cycles
    assert (report.results[0].kernel_us, report.results[0].speedup) == (None, pytest.approx(third.speedup, rel=0.05))
    assert all("estimated in cycles from a model of the core" in prompt for prompt in server.prompts)
    profile, loop = server.prompts[1].partition("# The profile")[2], first.kernel_estimate.hot_loop
    for fact in (str(loop), loop.assembly, f"L1 and L2: {first.kernel_estimate.l2_cycles} cycles"):
        assert fact in profile
    assert re.search(r"- the pipeline: .* \(the greatest\)", profile)
    assert not re.search(r"\d us|GB/s|GFLOP", profile)
    # Two pipes each multiply and add four floats.
    assert float(re.search(r"the peak is ([\d.]+) operations a cycle", profile)[1]) == pytest.approx(16, rel=0.05)
    assert re.search(r"fewer passes.* => [\d.]+ times as fast", server.prompts[3])
    assert "(estimated)" in mkb("report", "--per-task", tmp_path / "run").stdout.partition("one pass")[2].split("\n")[0]


def test_at_fp16_the_model_is_shown_halves_and_the_probes_compute_in_them(run, arm_mnn):
    options = {"target": "sim:cortex-a715", "precision": "fp16"}
    source = half_relu_source()
    with ScriptedModel(fenced(source), speed_up("wider"), fenced(source)) as server:
        report = run("moka", server, iterations=2, evaluator=LocalEvaluator(**options), **options)

    first, plan, _ = server.prompts
    tolerance = at_precision(relu_task(), "fp16").case.tolerance.relative
    for fact in ("float16", f"<= {tolerance} * (|want| + s) + ", "holds halves: `mkb::Half`", "vld1q_f16"):
        assert fact in first
    assert float(re.search(r"the peak is ([\d.]+) operations a cycle", plan)[1]) == pytest.approx(32, rel=0.05)
    assert "for tensors of these sizes" in plan
    assert "worst error is 0.0% of the tolerance, and MNN's is 0.0%" in plan
    assert (report.fcr, report.conditions.precision, report.results[0].error_share) == (1, "fp16", 0)


def test_the_example_in_halves_is_correct(arm_mnn, tmp_path):
    (tmp_path / "t.yaml").write_text(
        "operator: Shrink\ntasks: [{id: t, attributes: {bias: 0.25}, inputs: {input: [5, 21]}}]"
    )
    evaluator = LocalEvaluator(target="qemu-arm64", precision="fp16")

    assert evaluator.evaluate(load_task(tmp_path / "t.yaml"), Kernel.load(PROMPTS / "example_fp16.cpp")).correct
