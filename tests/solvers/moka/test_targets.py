from mkb import LocalEvaluator
from mkb.compiler.device import PhoneState
from mkb.solvers.moka.tools.peaks import HardwareLimits, Peaks
from tests.scripted_model import ScriptedModel
from tests.solvers.moka.script import code, slow, speed_up
from tests.support import RELU, mkb, program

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
    monkeypatch.setattr(evaluator, "evaluate", lambda *arguments: evaluate(*arguments).model_copy(update=facts))
    monkeypatch.setattr(Peaks, "measure", lambda *_: HardwareLimits(gflops=None, traffic_us=None))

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
