"""Follows docs/tutorial.md as a reader would. `python -m tests.test_tutorial` rewrites the page's output."""

import os
import re
import subprocess
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import MKB, ROOT, program

PAGE = ROOT / "docs/tutorial.md"
EXAMPLES = ROOT / "examples/tutorial"
CONSOLE = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.DOTALL | re.MULTILINE)

# What depends on the clock, the seed, the CPU or the compiler, and what is left of it.
VARYING = {
    r"^  (kernel|MNN|ONNX Runtime|speedup|limit|error|timing|mean|prepare|seed|on)  *\S.*": r"  \1",
    r"(^  \w+\.cpp:\d+: .*vectorized.*\n)+": "  remarks\n",
    r"(^  (inside|lines|outside|hot loop) .*\n(^ {11}.*\n)*)+": "  profile\n",
    r"(tolerance used \(MNN\)): .*": r"\1",
    r"wrong in [\d,]+ of": "wrong in some of",
    r"the worst is at \[.*\]: (got \w+), wanted .*": r"\1",
    r"[\d.]+ times as fast as MNN.*": "some times as fast as MNN",
}


class Command(NamedTuple):
    line: str
    output: str
    status: int = 0


def shown_in(block):
    """Returns a block's commands. One that fails is followed by `echo $?`, which gives its status."""
    commands = []
    for line, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        if line == "echo $?":
            commands[-1] = commands[-1]._replace(status=int(output or 0))
        else:
            commands.append(Command(line, output))
    return commands


def run(line, folder):
    if not (folder / "examples").exists():
        (folder / "examples").symlink_to(EXAMPLES.parent)
    variables = os.environ | {"PATH": f"{MKB.parent}{os.pathsep}{os.environ['PATH']}", "LC_COLLATE": "C"}
    result = subprocess.run(
        line, shell=True, cwd=folder, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return Command(line, result.stdout, result.returncode)


def steady(command):
    # Another of pytest's workers may be filling the shared cache.
    output = re.sub(r"(?im)^waiting for .*\n", "", command.output)
    for pattern, rest in VARYING.items():
        output = re.sub(pattern, rest, output, flags=re.MULTILINE)
    return command.line, output.splitlines(), command.status


def step_of(block):
    return "export" if "$ mkb export" in block else "arm" if "--target qemu-arm64" in block else "host"


def follow(step, folder):
    blocks = [block for block in CONSOLE.findall(PAGE.read_text()) if step_of(block) == step]
    assert blocks
    for shown in (command for block in blocks for command in shown_in(block)):
        assert steady(run(shown.line, folder)) == steady(shown)


def test_the_starter_becomes_a_correct_and_vectorised_kernel(tmp_path):
    follow("host", tmp_path)


@pytest.mark.system
def test_the_vectorised_kernel_is_correct_on_arm(tmp_path, arm_mnn):
    program("aarch64-linux-gnu-g++")
    program("qemu-aarch64", "qemu-aarch64-static")
    follow("arm", tmp_path)


@pytest.mark.system
def test_the_vectorised_kernel_is_exported(tmp_path, mnn_tree):
    follow("export", tmp_path)


def test_the_code_shown_is_that_of_the_example_last_linked():
    found = re.findall(r"\(\.\./examples/tutorial/(\w+\.cpp)\).*?```cpp\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(found) == PAGE.read_text().count("```cpp")
    assert sorted(name for name, _ in found) == sorted(path.name for path in EXAMPLES.glob("*.cpp"))
    for name, code in found:
        source = (EXAMPLES / name).read_text()
        assert any(textwrap.indent(code, " " * depth) in source for depth in range(8)), name


def rewrite_page():
    def rerun(block):
        commands = [run(shown.line, Path(folder)) for shown in shown_in(block[0])]
        return "".join(
            f"$ {line}\n{output}" + (f"$ echo $?\n{status}\n" if status else "") for line, output, status in commands
        )

    with tempfile.TemporaryDirectory() as folder:
        PAGE.write_text(CONSOLE.sub(rerun, PAGE.read_text()))


if __name__ == "__main__":
    rewrite_page()
