import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from tests.support import ROOT, program


def make_venv(folder, startup):
    """Runs the Makefile's first step with a Python that runs `startup`. Returns whether it passed, and its error."""
    (folder / "sitecustomize.py").write_text(f"import sys\n{startup}")
    (folder / "venv.py").write_text("import os; os.mkdir('.venv')")
    command = [program("make"), "-f", ROOT / "Makefile", f"PYTHON={sys.executable}", ".venv/bin/python"]
    environment = {"PATH": os.defpath, "PYTHONPATH": str(folder)}
    said = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False).stderr
    return (folder / ".venv").exists(), said.partition("\n")[0]


@pytest.mark.parametrize("minor", [10, 11, 14, 15])
def test_make_accepts_the_pythons_that_the_package_does(tmp_path, minor):
    accepted = SpecifierSet(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"])

    made, said = make_venv(tmp_path, f"sys.version_info = (3, {minor}, 0)")

    assert made == (f"3.{minor}.0" in accepted)
    assert made or f"is 3.{minor}. Name another" in said


def test_make_names_the_package_that_debian_keeps_venv_in(tmp_path):
    made, said = make_venv(tmp_path, "sys.modules['ensurepip'] = None")

    assert not made
    assert "apt install python3-venv" in said


@pytest.mark.system
def test_a_wheel_works_outside_the_checkout(tmp_path):
    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False, env=environment)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    junk = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__", "tests")
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=junk)
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "dist", source)
    shutil.rmtree(source)
    venv.create(tmp_path / "env")
    run(*pip, "--python", "env/bin/python", "install", "--no-deps", *tmp_path.glob("dist/*.whl"))
    # The dependencies are borrowed from this environment. Its own .pth files, which lead to the checkout, are not read.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    assert run("env/bin/python", "-c", "import mkb; print(mkb.__file__)").startswith(str(tmp_path))
    report = json.loads(
        run("env/bin/mkb", "run", "--solver", "library", "--tasks", "softmax_attention", "--out", "run", "--json")
    )
    assert report["fcr"] == 1
    assert json.loads(run("env/bin/mkb", "eval", "softmax_attention", "run/kernels/softmax_attention", "--json"))[
        "speedup"
    ]

    installed = next(tmp_path.glob("env/lib/*/site-packages/mkb"))
    for folder, _, names in os.walk(ROOT / "src/mkb", followlinks=True):
        for name in names if "__pycache__" not in folder else ():
            assert (installed / Path(folder).relative_to(ROOT / "src/mkb") / name).exists()
