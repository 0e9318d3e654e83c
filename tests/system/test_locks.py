import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from mkb import MkbError
from mkb.system import locks
from mkb.system.locks import claimed, locked
from mkb.targets.host import TIMING_LOCK
from tests.support import MKB, RELU_TASK, processes_in, relu_source, wait_until

HOLD = (
    "import sys, pathlib, mkb.system.locks as m\nwith m.locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
)


def hold(path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", HOLD, path], text=True, **pipes)


def test_a_waiter_names_the_holder_and_says_when_it_is_stopped(tmp_path):
    with hold(tmp_path) as holder:
        holder.stdout.readline()
        with hold(tmp_path) as waiter:
            try:
                running = waiter.stderr.readline()
                holder.send_signal(signal.SIGSTOP)
                stopped = waiter.stderr.readline()
            finally:
                holder.kill()
            assert waiter.communicate("\n") == ("\n", "")

    assert running.startswith(f"waiting for the lock on {tmp_path}, held by process {holder.pid} ({sys.executable} -c")
    assert "which is running" in running
    assert f"which is stopped; resume it with `fg` or `kill -CONT {holder.pid}`" in stopped


def test_a_wait_for_our_own_thread_is_not_reported(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(locks, "QUIET_S", 0.01)

    def take_the_lock():
        with locked(tmp_path):
            pass

    with ThreadPoolExecutor(1) as pool, locked(tmp_path):
        assert wait([pool.submit(take_the_lock)], timeout=0.3).not_done

    assert caplog.messages == []


def test_a_folder_in_use_names_its_user(tmp_path):
    with locked(tmp_path), pytest.raises(MkbError, match=f"held by process {os.getpid()} "), claimed(tmp_path, "busy"):
        pass


def test_a_suspended_evaluation_lets_go_of_the_machine_and_its_kernel_never_has_the_lock(tmp_path, home):
    (tmp_path / "k.cpp").write_text(relu_source('for (;;) asm volatile("");'))

    def open_files(pid):
        return {path.resolve() for path in Path(f"/proc/{pid}/fd").iterdir()}

    with subprocess.Popen([MKB, "eval", RELU_TASK, tmp_path / "k.cpp", "--timeout", "2"]) as command:
        try:
            found = wait_until(lambda: [pid for line, pid in processes_in(home).items() if "runner\0" in line], 600)
            assert TIMING_LOCK not in open_files(found[0])
            wait_until(lambda: TIMING_LOCK not in open_files(command.pid), 5)
            command.send_signal(signal.SIGSTOP)
            wait_until(lambda: not processes_in(home))
            assert TIMING_LOCK not in open_files(command.pid)
        finally:
            command.send_signal(signal.SIGCONT)

    assert command.returncode == 1
