"""What many tests need: a small task, kernels for it, and the command as a user runs it."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from mkb import Kernel, load_task
from mkb.pipeline.running import plan_for, verdict_on

ROOT = Path(__file__).parents[1]
OLD_GCC = ("g++-9", "g++-10", "g++-11", "g++-12")  # For `program`, which then gives the oldest.
DATA = Path(__file__).with_name("data")
MKB = Path(sys.executable).with_name("mkb")

RELU_TASK = DATA / "relu.yaml"
RELU = "for (int64_t i = 0; i < n; ++i) y[i] = x[i] > 0 ? x[i] : 0;"


@cache
def relu_task():
    return load_task(RELU_TASK)


def relu_source(body=RELU, *, top="", prepare=""):
    """A kernel whose run() has `x`, `y` and `n`. With `top` on one line, `body` starts on line 8."""
    template = (DATA / "frame.cpp.in").read_text()
    return template.replace("@TOP@", top).replace("@PREPARE@", prepare).replace("@BODY@", body)


def half_relu_source():
    return relu_source().replace("float", "mkb::Half")


def relu_kernel(body=RELU, **parts):
    return Kernel.from_source(relu_source(body, **parts))


def mkb(*arguments, cwd=None, **variables):
    command = [MKB, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False)


def mkb_json(*arguments, status=0, **options):
    result = mkb(*arguments, "--json", **options)
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
    return json.loads(result.stdout)


def program(*names):
    """The first of these that is installed, or a skip that names them."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {' or '.join(names)}")


def processes_in(folder):
    """The command lines of the live processes that work in a folder or below it, each with its id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found[(process / "cmdline").read_text()] = int(process.name)
    return found


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def relu_tasks(count):
    return [relu_task().model_copy(update={"id": f"relu_{number}"}) for number in range(count)]


def checked(stage, task, built, seed=0):
    """The verdict on a kernel's checks alone, with no timing."""
    plan = replace(plan_for(task, built, seed), checks_only=True)
    return verdict_on(task, plan, built, stage.observe(plan, built), stage.target, stage.device)


def bytes_written():
    """How many bytes this process has written so far."""
    return int(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["wchar"])


def sampled(values, sample):
    """Returns the values as a test's parameters. Those outside the sample run only in the exhaustive tier."""
    assert set(sample) <= set(values)
    return [pytest.param(value, marks=() if value in sample else pytest.mark.exhaustive) for value in values]
