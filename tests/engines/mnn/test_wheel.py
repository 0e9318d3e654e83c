"""glibc 2.41 and later refuse a library that asks for an executable stack. Earlier ones grant it, which shows too."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from mkb import MkbError
from mkb.compiler.build import LIMITS
from mkb.compiler.runtime import build_sandbox
from mkb.compiler.toolchain import find_toolchain
from mkb.engines.mnn import wheel
from mkb.engines.mnn.operands import operands_of
from mkb.engines.mnn.placement import place
from mkb.errors import Fault
from mkb.system.python import script_command
from tests.support import program, relu_task

LIBRARIES = {"_mnncengine": wheel.engine, "_tools": wheel.converter}
STACK_AFTER_LOADING = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"


def stack_permissions(library):
    maps = subprocess.check_output([sys.executable, "-c", STACK_AFTER_LOADING, library], text=True)
    return next(line.split()[1] for line in maps.splitlines() if line.endswith("[stack]"))


def asks_for_an_executable_stack(library):
    with library.open("rb") as file:
        return any(segment["p_flags"] & P_FLAGS.PF_X for segment in ELFFile(file).iter_segments("PT_GNU_STACK"))


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A place for libraries that are found in place of the wheel's."""
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.mark.parametrize("module", LIBRARIES)
def test_a_library_loads_without_an_executable_stack(module):
    assert not asks_for_an_executable_stack(LIBRARIES[module]())
    assert stack_permissions(LIBRARIES[module]()) == stack_permissions("libm.so.6")


def test_a_child_can_read_the_random_device_that_some_pythons_need_to_start(tmp_path):
    (tmp_path / "start.py").write_text("open('/dev/urandom', 'rb').read(1)")
    command, readable = script_command(tmp_path / "start.py"), wheel.readable(wheel.converter())

    finished = build_sandbox(find_toolchain()).run(
        command, folder=tmp_path, limits=LIMITS, readable=readable, environment={}
    )

    assert finished.ok, finished.log


def test_the_installed_library_is_left_as_it_is_and_a_new_one_is_copied_again(installed):
    for version in ("1", "22"):
        command = [program("g++"), "-shared", "-Wl,-z,execstack", "-x", "c", "-", "-o", installed / "_tools.so"]
        subprocess.run(command, input=f"int version = {version};", text=True, check=True)
        original = (installed / "_tools.so").read_bytes()

        changed = [old ^ new for old, new in zip(original, wheel.converter().read_bytes(), strict=True) if old != new]

        assert changed == [P_FLAGS.PF_X]
        assert (installed / "_tools.so").read_bytes() == original


@pytest.mark.parametrize("size", [0, 100, 100_000])
def test_a_library_that_was_cut_short_gets_the_cure(installed, size):
    with Path(importlib.util.find_spec("_tools").origin).open("rb") as file:
        (installed / "_tools.so").write_bytes(file.read(size))
    importlib.invalidate_caches()

    with pytest.raises(MkbError, match=r"_tools\.so is damaged .* --force-reinstall"):
        wheel.converter()


def test_an_engine_that_does_not_load_is_not_remembered_as_a_model_without_shapes(installed, monkeypatch):
    sandbox = build_sandbox(find_toolchain())
    monkeypatch.setenv("MKB_HOME", str(installed / "home"))
    placement = place(relu_task(), sandbox)
    without_its_bundle = Path(shutil.copy(importlib.util.find_spec("_mnncengine").origin, installed))
    importlib.invalidate_caches()

    with pytest.raises(Fault, match="libgomp"):
        operands_of(relu_task(), placement, sandbox)
    without_its_bundle.unlink()
    importlib.invalidate_caches()

    assert operands_of(relu_task(), placement, sandbox).calls[0].inputs[0].shape
