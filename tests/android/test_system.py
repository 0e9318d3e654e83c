"""Where Android differs from the Linux that the other tests run on."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mkb.compiler import runtime
from mkb.compiler.ndk import find_ndk
from mkb.compiler.toolchain import find_toolchain
from mkb.engines.registry import engine_named
from mkb.targets.android import adb
from tests.android.evaluating import evaluate_briefly
from tests.android.test_phone import ENDLESS
from tests.support import RELU, program, relu_kernel, wait_until

HERE = Path(__file__).parent


def compiled(command, source, folder, *flags):
    output = folder / Path(source).stem
    subprocess.run([*command, "-std=c++17", f"-I{runtime.NATIVE}", HERE / source, *flags, "-o", output], check=True)
    return output


def printed_by(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_on_the_linux_of_android_9_a_kernel_runs_and_cannot_make_its_input_writable(new_phone, tmp_path):
    new_phone(through=compiled(find_toolchain().command, "old_linux.cpp", tmp_path))
    page = "(void*)((uintptr_t)op.input(0).data<float>() & -sysconf(_SC_PAGESIZE))"
    top = "#include <cstdio>\n#include <sys/mman.h>\n#include <unistd.h>\nint once;"
    body = f'if (!once++) printf("%d", mprotect({page}, 1, PROT_READ | PROT_WRITE));'

    result = evaluate_briefly(relu_kernel(f"{body} {RELU}", top=top))

    assert (result.status, result.baseline_problem, result.sandbox) == ("correct", None, ("seccomp",))
    assert result.printed == "-1"


def test_a_job_does_not_wait_for_its_next_sign_of_life(phone, monkeypatch):
    evaluate_briefly()  # Builds it.
    monkeypatch.setattr(adb, "SILENCE_S", 3600)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(evaluate_briefly)
        try:
            assert wait_until(job.done) and job.result().correct
        finally:
            phone.unplug()


def test_a_worker_is_the_first_to_go_when_memory_runs_out(phone):
    def workers():
        return [pid for pid, command in phone.processes().items() if command.startswith("../kept/runner")]

    with ThreadPoolExecutor() as pool:
        pool.submit(evaluate_briefly, relu_kernel(ENDLESS), timeout=600)
        try:
            assert Path(f"/proc/{wait_until(workers)[0]}/oom_score_adj").read_text() == "1000\n"
        finally:
            phone.unplug()


def test_the_limit_on_memory_holds_under_androids_allocator(tmp_path):
    hoarder = compiled([program("clang++", "clang++-19")], "hoarder.cpp", tmp_path, "-fsanitize=scudo")

    ran = subprocess.run([hoarder], capture_output=True, check=False)  # Scudo may abort when it is refused.

    assert 32 <= len(ran.stdout) <= 65


def test_what_mnn_logs_is_printed_and_a_kernel_gets_no_socket_to_the_log(native_kits, tmp_path, monkeypatch):
    monkeypatch.setenv("ANDROID_NDK_HOME", str(native_kits))
    launcher = engine_named("mnn").worker(find_ndk(), "android") / "launcher"
    worker = compiled(find_ndk().command, "logging_worker.cpp", tmp_path, "-shared", "-fPIC")

    assert printed_by(launcher, worker, "").splitlines() == ["Can't run session 7", "the socket is closed"]
