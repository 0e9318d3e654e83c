import subprocess
from pathlib import Path

import pytest

from mkb.compiler.runtime import NATIVE
from mkb.kernels.library import LIBRARY
from tests.support import program


@pytest.mark.parametrize("names", [["g++"], ["clang++", "clang++-19"]], ids=["gcc", "clang"])
def test_vectors_of_different_widths_may_overlap(names, tmp_path):
    flags = ["-std=c++17", "-O3", f"-I{NATIVE}/include", f"-I{LIBRARY}", "-o", tmp_path / "overlap"]
    subprocess.run([program(*names), *flags, Path(__file__).with_name("overlap.cpp")], check=True)

    assert subprocess.run([tmp_path / "overlap"], check=False).returncode == 0
