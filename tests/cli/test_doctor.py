"""Each part is installed but broken, and only the check that uses it can tell."""

import importlib.util
import shutil

import pytest

from tests.support import mkb_json, program


def failures(*arguments, **variables):
    checks = mkb_json("doctor", *arguments, status=2, **variables)["checks"]
    return {check["name"]: check["detail"] for check in checks if not check["ok"]}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


@pytest.mark.parametrize(("module", "check"), [("_mnncengine", "mnn"), ("_tools", "converter")])
def test_a_library_of_mnn_that_does_not_load_fails_its_check(tmp_path, module, check):
    mkb_json("doctor")  # So that the cache holds all that an evaluation needs.
    shutil.copy(importlib.util.find_spec(module).origin, tmp_path)  # Without the libgomp that comes with it.

    failed = failures(PYTHONPATH=str(tmp_path))

    assert set(failed) - {"evaluation"} == {check}
    assert "libgomp" in failed[check]
    assert "--force-reinstall" in failed[check]


def test_an_onnx_runtime_that_does_not_load_fails_its_check(tmp_path):
    (tmp_path / "onnxruntime.so").write_bytes(bytes(1000))

    failed = failures(PYTHONPATH=str(tmp_path))

    assert "invalid ELF header" in failed.pop("onnxruntime")
    assert failed == {"evaluation": "needs the onnxruntime"}


def test_a_compiler_that_lacks_its_headers_fails_its_check(tmp_path):
    compiler = script(tmp_path / "g++", f'exec {program("g++")} -nostdinc++ "$@"')

    assert "headers are installed" in failures(CXX=compiler)["compiler"]


def test_an_emulator_that_does_not_run_fails_its_check(tmp_path):
    script(tmp_path / "qemu-aarch64", "echo libglib is missing >&2; exit 127")

    failed = failures("--target", "qemu-arm64", PATH=f"{tmp_path}:/usr/bin:/bin")

    assert "libglib is missing" in failed["qemu"]
