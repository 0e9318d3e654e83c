import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import adbutils
import pytest

from mkb import LocalEvaluator, load_task
from mkb.errors import Fault, MkbError
from mkb.judge.timing import operator_shares
from mkb.kernels.library import library_kernel
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage, plan_for, verdict_on
from mkb.targets.android import adb
from mkb.targets.plan import Plan
from tests.android.evaluating import evaluate_briefly
from tests.android.phone import BIG_CORE, LITTLE_CORE
from tests.support import RELU, relu_kernel, relu_task, wait_until

ENDLESS = 'for (;;) asm volatile("");'
POSIX = "".join(
    f"#include <{name}.h>\n" for name in ("dirent", "fcntl", "signal", "unistd", "sys/socket", "sys/syscall")
)


def fault_of(action):
    with pytest.raises(Fault) as caught:
        action()
    return caught.value


def kernel_is_running(phone):
    return any(command.startswith("../kept/runner") for command in phone.processes().values())


def test_a_result_from_the_stand_in_names_the_phone_and_has_no_speed(phone):
    result = LocalEvaluator(target="android").evaluate(relu_task(), relu_kernel())

    assert (result.status, result.general, result.baseline_problem) == ("correct", True, None)
    assert (result.target, result.conditions.device) == (phone.target, "Stand-in One (Loopback 1)")
    assert result.conditions.emulated
    assert "NDK 30.0.16248370" in result.conditions.compiler
    assert (result.kernel_us, result.baseline_us, result.speedup, result.counters) == (None,) * 4
    assert "seccomp" in result.sandbox
    assert result.phone.model_dump() == {
        "soc": "Loopback 1",
        "android": "14",
        "build": "stand-in/one:14/1",
        "core_khz": {BIG_CORE: 2_800_000, LITTLE_CORE: 1_800_000},
        "cores_used": (BIG_CORE,),
        "allowed_khz": 2_800_000,
        "load": 0.02,
        "cpu_celsius": 41.5,
        "battery_celsius": 28.5,
        "battery_percent": 80,
        "thermal_status": 0,
        "discarded": 0,
    }


def test_the_baselines_main_runs_a_real_mnn_without_python(phone):
    task, stage = load_task("conv_depthwise_3x3"), DeviceStage("android")
    built = BuildStage().build(task, library_kernel("Conv"), stage.device, Measuring(threads=2, timeout=60))
    plan = replace(plan_for(task, built, 1), budget_ns=0)

    observation = stage.observe(plan, built)

    result = verdict_on(task, plan, built, observation, stage.target, stage.device)
    assert (result.status, result.baseline_problem) == ("correct", None)
    assert list(operator_shares(observation.cases[0].baseline)) == ["ConvolutionDepthwise"]


def test_only_what_the_phone_lacks_is_pushed_and_no_kernel_stays(phone):
    evaluate_briefly()
    (phone.files / "kept/runner").write_text("damaged")
    phone.pushed.clear()

    assert evaluate_briefly(relu_kernel(f"{RELU} y[0] += 1;")).status == "wrong_result"
    assert sorted(phone.pushed) == ["kernel.so", "plan", "runner", "sums"]
    assert sorted(path.name for path in phone.files.iterdir()) == ["kept", "lock", "pins"]


def test_the_plan_is_gone_before_the_kernel_runs_and_an_unplugged_phone_stops_it(phone, monkeypatch):
    monkeypatch.setattr(adb, "SILENCE_S", 12)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(evaluate_briefly, relu_kernel(ENDLESS), timeout=600)
        wait_until(lambda: kernel_is_running(phone))
        assert sorted(path.name for path in (phone.files / "job").iterdir()) == ["kernel.so", "pid"]

        phone.unplug()

        assert fault_of(job.result).code == "phone_lost"
    wait_until(lambda: not kernel_is_running(phone) and not (phone.files / "job/kernel.so").exists())


def test_a_job_ends_what_an_interrupted_one_left_running(phone, monkeypatch):
    monkeypatch.setattr(adb, "SILENCE_S", 3600)  # So that the first job does not notice the loss by itself.
    with ThreadPoolExecutor() as pool:
        pool.submit(evaluate_briefly, relu_kernel(ENDLESS), timeout=600)
        wait_until(lambda: kernel_is_running(phone))
        phone.unplug()
    phone.plug_in()
    assert kernel_is_running(phone)

    assert evaluate_briefly().correct
    assert not kernel_is_running(phone)


def test_the_phone_ends_a_job_that_passes_its_deadline(phone, monkeypatch):
    monkeypatch.setattr(Plan, "longest_s", 1)

    assert fault_of(lambda: evaluate_briefly(relu_kernel(ENDLESS), timeout=600)).code == "phone_failed"
    wait_until(lambda: not kernel_is_running(phone))


def test_kernels_that_misbehave_get_their_verdicts_and_leave_the_phone_usable(phone):
    # What bionic does for a failed assertion.
    abort = (
        "if (socket(AF_UNIX, SOCK_DGRAM, 0) >= 0) return; siginfo_t info{}; info.si_code = SI_QUEUE;"
        "syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGABRT, &info);"
    )
    for body, status, says in [
        ("*(volatile int*)8 = 0;", "crashed", "null pointer"),
        (ENDLESS, "timeout", "endless loop"),
        ("socket(AF_INET, SOCK_STREAM, 0);", "rejected", "open a socket"),
        (abort, "crashed", "SIGABRT"),
    ]:
        phone.jobs, hangs = 0, status == "timeout"

        result = evaluate_briefly(relu_kernel(body, top=POSIX), timeout=0.5 if hangs else 60)

        assert result.status == status
        assert says in result.message
        assert phone.jobs == (2 if hangs else 1)  # A stalled phone would give a timeout too, but only once.
        assert not kernel_is_running(phone)
    assert evaluate_briefly().correct


def test_a_phone_that_hangs_gives_no_verdict(phone, monkeypatch):
    def hang():
        phone.hang()
        monkeypatch.setattr(adb, "SILENCE_S", 1)

    phone.on_push = lambda name, content: (name == "sums" and hang()) or content

    assert fault_of(evaluate_briefly).code == "phone_hung"


def test_a_full_phone_gives_no_verdict(phone):
    phone.full = True

    assert fault_of(evaluate_briefly).code == "phone_full"


@pytest.mark.parametrize("damaged", ["runner", "kernel.so"])
def test_a_file_that_arrives_damaged_gives_no_verdict(phone, damaged):
    phone.on_push = lambda name, content: content[:-1] if name == damaged else content

    assert fault_of(evaluate_briefly).code == "phone_failed"


def test_two_users_of_a_phone_take_turns(phone, monkeypatch, caplog):
    link = adb.Link(phone.serial)

    def take_turn():
        with link.turn():
            return True

    with link.turn(), monkeypatch.context() as patch:
        patch.setattr(adb, "TURN_S", 0.1)
        patch.setattr(adb, "QUIET_S", 0)
        assert fault_of(take_turn).code == "phone_busy"
    assert f"waiting for the phone {phone.serial}, held by process {os.getpid()} (" in caplog.text
    assert take_turn()


def test_plain_android_is_refused_when_there_are_two_phones(new_phone):
    first, second = new_phone(), new_phone()

    with pytest.raises(MkbError, match=f"choose one of .*{second.target}"):
        evaluate_briefly()
    assert evaluate_briefly(target=second.target).correct
    assert (first.jobs, second.jobs) == (0, 1)


def test_a_phone_that_is_too_old_is_told_so(phone):
    phone.set_properties(ro_build_version_sdk=27, ro_build_version_release=8.1)

    with pytest.raises(MkbError, match=r"has Android 8\.1 .* Android 9 or later"):
        evaluate_briefly()


def test_no_server_is_started_on_the_port_of_a_tunnel_that_is_down():
    assert fault_of(evaluate_briefly).code == "no_adb_server"
    assert not adb.server_is_up()


def test_a_machine_that_adb_does_not_come_for_is_told_to_install_it(monkeypatch):
    def none():
        raise adbutils.AdbError

    monkeypatch.setattr(adb, "_SETTINGS", ())  # As if the port at which nothing answers were the usual one.
    monkeypatch.setattr(adbutils, "adb_path", none)

    with pytest.raises(MkbError, match="apt install adb"):
        adb.attached()
