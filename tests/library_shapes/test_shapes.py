"""The library's convolutions, products and poolings, on sizes and attributes that the catalog lacks."""

from pathlib import Path

import pytest

from mkb.graphs.lookup import load_tasks
from mkb.kernels.library import library_kernel
from tests.library.checking import Checker

FILES = sorted(Path(__file__).parent.glob("*.yaml"))

pytestmark = pytest.mark.sweep


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_kernel_is_correct_on_odd_shapes(path):
    assert Checker("host").problems(library_kernel(path.stem), load_tasks([str(path)])) == []
