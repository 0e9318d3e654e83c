"""Every attempt here is aimed at a file, a server or a process that the test itself made."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from mkb.compiler.build import Builder
from mkb.compiler.runtime import NATIVE, build_sandbox
from mkb.compiler.toolchain import find_toolchain
from mkb.system.sandbox import ALL_GUARDS, Limits
from mkb.targets.cpu import host_device
from mkb.targets.observation import decode_observation
from mkb.targets.plan import Plan, Workers, encode_plan
from tests.support import MKB, RELU_TASK, processes_in, relu_kernel, relu_source, relu_task

SYSTEM = "#include <cstdio>\n#include <unistd.h>\n"
SECRET = "the_secret_is_swordfish"
LIMITS = Limits(seconds=20, memory_bytes=1 << 30, file_bytes=1 << 20)


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret.h").write_text(SECRET)
    return tmp_path / "secret.h"


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener.getsockname()[1]
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture
def sandbox():
    return build_sandbox(find_toolchain())


def shell(sandbox, folder, script, limits=LIMITS):
    return sandbox.run(["/bin/bash", "-c", script], folder=folder, limits=limits, readable=[], environment={})


def reader_of(path):
    return f'char text[99] = ""; if (FILE* f = fopen("{path}", "r")) fgets(text, 99, f); printf("[%s]", text);'


def test_a_tool_writes_only_in_its_folder_and_has_no_network(sandbox, tmp_path, secret, server):
    folder = tmp_path / "scratch"
    folder.mkdir()
    attempts = f"cat {secret}; echo > {secret}; chmod 777 {secret}; rm {secret}; echo > /dev/tcp/127.0.0.1/{server}"
    mode = secret.stat().st_mode

    finished = shell(sandbox, folder, f"{attempts}; echo fine > own")

    assert (folder / "own").read_text() == "fine\n"
    assert (secret.read_text(), secret.stat().st_mode) == (SECRET, mode)
    assert SECRET not in finished.log


def test_a_tool_that_overstays_is_ended_with_all_its_processes(sandbox, tmp_path):
    finished = shell(sandbox, tmp_path, "sleep 100 | sleep 100", Limits(1, 1 << 30, 1 << 20))

    assert finished.timed_out
    assert not processes_in(tmp_path)


def test_the_sandbox_holds_without_root(sandbox):
    """As root, this becomes `nobody`. The secret is open to all, so that only the sandbox keeps it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "secret").write_text(SECRET)
        (folder / "secret").chmod(0o644)
        # Not fork(), which from glibc 2.41 blocks the signal whose handler writes the note.
        start, top = "syscall(SYS_clone, 0, 0, 0, 0, 0);", f"{SYSTEM}#include <sys/syscall.h>\n"
        kernel = relu_kernel(start, top=top, prepare=reader_of(folder / "secret"))
        binary = Builder(find_toolchain(), sandbox).build(kernel, host_device()).binary
        for file, content in (("supervisor", binary.supervisor), ("runner", binary.runner), ("k.so", binary.kernel)):
            (folder / file).write_bytes(content)
            (folder / file).chmod(0o755)
        shutil.copy(sandbox.launcher, folder)
        plan = encode_plan(Plan.for_task(relu_task(), 1, 1, 10), Workers(["./runner", "./k.so"], [], [0], ALL_GUARDS))
        options = {"cwd": folder, "user": 65534 if os.geteuid() == 0 else None, "capture_output": True, "check": True}

        side = decode_observation(subprocess.run(["./supervisor"], input=plan, **options).stdout).cases[0].kernel
        tool_guards = int(subprocess.run(["./confine"], **options).stdout)

    assert (side.guards, tool_guards, side.printed) == (ALL_GUARDS, ALL_GUARDS.value, "[]")
    assert "start a thread or process" in side.failure.note


def test_without_landlock_kernels_run_only_if_the_user_opts_out_and_still_read_no_file(tmp_path, secret):
    launcher = tmp_path / "no_landlock"
    source = Path(__file__).with_name("no_landlock.cpp")
    subprocess.run([find_toolchain().path, "-std=c++17", f"-I{NATIVE}", source, "-o", launcher], check=True)
    (tmp_path / "relu.cpp").write_text(
        relu_source(top=SYSTEM, prepare=f"for (int fd = 3; fd < 64; ++fd) close(fd); {reader_of(secret)}")
    )
    command = [launcher, MKB, "eval", RELU_TASK, tmp_path / "relu.cpp", "--json"]

    refused = subprocess.run(command, capture_output=True, check=False)
    allowed = subprocess.run([*command, "--allow-unsandboxed"], capture_output=True, check=True)

    assert refused.returncode == 2
    assert "--allow-unsandboxed" in json.loads(refused.stdout)["error"]["message"]
    assert json.loads(allowed.stdout)["sandbox"] == ["seccomp"]
    assert json.loads(allowed.stdout)["printed"] == "[]"
