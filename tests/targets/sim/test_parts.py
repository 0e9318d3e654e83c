"""What the simulated cores need from outside, when it is missing or wrong."""

import os
import subprocess

import pytest

from mkb import LocalEvaluator, MkbError
from mkb.compiler.runtime import host_sandbox
from mkb.engines.mnn.releases import ARM64
from mkb.pipeline.options import Options
from mkb.pipeline.self_test import checks_for
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets.loops.llvm import find_llvm
from mkb.targets.sim.cores import CORES
from mkb.targets.sim.llvm import Llvm
from mkb.targets.sim.qemu import COUNTING_QEMU
from mkb.targets.sim.trace import Block
from tests.support import mkb_json, program, relu_kernel, relu_task


@pytest.fixture
def bare_home(home, tmp_path, monkeypatch):
    """An MKB_HOME with the tests' cache, and no kit."""
    (tmp_path / "home").mkdir()
    (tmp_path / "home/cache").symlink_to(home / "cache")
    monkeypatch.setenv("MKB_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def shadow_qemu(folder, monkeypatch, prints="qemu-aarch64 version 10.0.8"):
    """Puts a qemu that cannot count first on the PATH, as Debian 13 has."""
    (folder / "qemu-aarch64").write_text(f"#!/bin/sh\necho {prints}\n")
    (folder / "qemu-aarch64").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("check", "cure"),
    [("qemu", "mkb toolchain qemu"), ("llvm", "apt install llvm-19"), ("mnn-arm64", "mkb toolchain mnn-arm64")],
)
def test_the_doctor_names_the_cure_for_a_missing_part(bare_home, monkeypatch, check, cure):
    monkeypatch.setenv("PATH", str(bare_home))

    with pytest.raises(MkbError, match=f"run `{cure}`"):
        checks_for(Options.of(target="sim:cortex-x3"))[check]()


@pytest.mark.parametrize("prints", ["qemu-aarch64 version 7.2.0", "qemu-aarch64 version 10.0.8 -plugin"])
def test_a_qemu_without_plugins_or_of_another_release_does_not_count(bare_home, tmp_path, monkeypatch, prints):
    shadow_qemu(tmp_path, monkeypatch, prints)

    with pytest.raises(MkbError, match="not installed; run `mkb toolchain qemu`"):
        COUNTING_QEMU.find()
    with pytest.raises(MkbError, match=r"is not qemu 7\.2 with plugins"):
        COUNTING_QEMU.install(tmp_path, lambda *_: None)


@pytest.mark.system
def test_the_qemu_from_debian_12_counts_and_the_systems_packages_stay_as_they_are(
    simulator, arm_mnn, bare_home, tmp_path, monkeypatch
):
    def state_of_apt():
        return subprocess.run([program("apt-cache"), "policy"], capture_output=True, check=True).stdout

    before = state_of_apt()
    shadow_qemu(tmp_path, monkeypatch)

    COUNTING_QEMU.install(None, lambda *_: None)
    ARM64.folder.symlink_to(arm_mnn)

    assert COUNTING_QEMU.find().is_relative_to(bare_home)
    assert state_of_apt() == before
    result = LocalEvaluator(target="sim:cortex-a715").evaluate(relu_task(), relu_kernel(), seed=0)
    usual = simulator.evaluate(relu_task(), relu_kernel(), seed=0)
    assert (result.kernel_estimate, result.sandbox) == (usual.kernel_estimate, usual.sandbox)


def test_a_changed_wheel_of_mnn_is_not_installed(bare_home, tmp_path):
    (tmp_path / ARM64.origin).write_bytes(b"PK changed")

    error = mkb_json("toolchain", "mnn-arm64", "--from", tmp_path / ARM64.origin, status=2)["error"]

    assert error["code"] == "bad_checksum"
    assert not ARM64.folder.exists()


def test_without_mnn_the_emulator_still_judges_and_a_simulated_core_is_refused(counting_qemu, bare_home):
    (bare_home / "kits").mkdir()
    COUNTING_QEMU.folder.symlink_to(counting_qemu)

    result = LocalEvaluator(target="qemu-arm64").evaluate(relu_task(), relu_kernel())

    assert (result.status, result.speedup) == ("correct", None)
    assert result.baseline_problem.endswith("run `mkb toolchain mnn-arm64`")
    with pytest.raises(MkbError, match="run `mkb toolchain mnn-arm64`"):
        LocalEvaluator(target="sim:cortex-a715")


def test_blocks_keep_their_own_text_whatever_they_hold():
    trap, nop, undefined = (bytes.fromhex(code) for code in ("e0ff3fd4", "1f2003d5", "ffffffff"))
    codes = {trap: ["brk #0xffff"], nop + trap: ["nop", "brk #0xffff"], undefined: [], nop: ["nop"]}
    llvm = Llvm(find_llvm(), CORES["cortex-a715"], host_sandbox(ALL_GUARDS))

    texts = llvm.disassemble(Block(0, len(code) // 4, code) for code in codes)

    assert {block.code: text for block, text in texts.items()} == codes
