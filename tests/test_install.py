import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support import ROOT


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
        for name in set(names) - {"Dockerfile"} if "__pycache__" not in folder else ():
            assert (installed / Path(folder).relative_to(ROOT / "src/mkb") / name).exists()
