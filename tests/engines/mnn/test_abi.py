import subprocess
from pathlib import Path

import pytest

from mkb.compiler.runtime import NATIVE
from tests.support import program


@pytest.mark.parametrize("compiler", ["g++", "aarch64-linux-gnu-g++"])
def test_our_declarations_of_mnn_match_its_headers(mnn_tree, compiler):
    flags = ["-std=c++17", "-fsyntax-only", "-fno-access-control", f"-I{NATIVE}/mnn", f"-I{mnn_tree}/include"]
    command = [program(compiler), *flags, Path(__file__).with_name("layouts.cpp")]

    result = subprocess.run(command, capture_output=True, text=True, check=False)

    assert result.returncode == 0, result.stderr
