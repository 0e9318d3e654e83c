"""All our C++ compiles without a warning, under each compiler."""

import platform
import re
import subprocess

import pytest

from mkb.compiler.runtime import NATIVE
from mkb.engines.mnn.building import MNN_FLAGS
from mkb.engines.mnn.headers import INCLUDE_FOLDERS, framework_headers
from mkb.kernels.library import LIBRARY
from tests.support import OLD_GCC, ROOT, program, sampled

pytestmark = pytest.mark.sweep

WITH_MNN = ("app", "in_mnn", "host", "regions")
TUNED = ["-mavx2", "-mfma"] if platform.machine() == "x86_64" else []


COMPILERS = {
    "gcc": (["g++"], TUNED),
    "old gcc": (OLD_GCC, TUNED),
    "clang": (["clang++", "clang++-19"], []),
    "arm64": (["aarch64-linux-gnu-g++"], []),
}


@pytest.fixture
def complaints(compiler):
    names, flags = COMPILERS[compiler]
    strict = ["-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", f"-I{NATIVE}", f"-I{NATIVE}/include"]
    strict += [f"-I{NATIVE}/mnn", f"-I{NATIVE}/onnxruntime", '-DMKB_CPU_FEATURES=""']

    def compile_all(*arguments):
        result = subprocess.run(
            [program(*names), *strict, *flags, *arguments], capture_output=True, text=True, check=False
        )
        return result.stderr if result.returncode else None

    return compile_all


@pytest.mark.parametrize("compiler", sampled(COMPILERS, ["old gcc", "clang"]))
def test_what_needs_no_tree(complaints):
    ours = [path for path in NATIVE.rglob("*.cpp") if path.parent.name not in WITH_MNN]
    examples = [path for path in (ROOT / "src/mkb/solvers").rglob("*.cpp") if "fp16" not in path.name]  # Arm's alone.
    assert complaints(*ours, *examples) is None


@pytest.mark.parametrize("compiler", sampled(COMPILERS, ["old gcc", "clang", "arm64"]))
def test_the_library(complaints, tmp_path):
    """As one unit, which also shows that no two of its names collide."""
    headers = set(LIBRARY.glob("*/*.hpp")) - set(LIBRARY.glob("shared/*_tiles.hpp"))  # tile.hpp chooses one of those.
    lines = [f'#include "{path}"' for path in sorted(headers)]
    in_graph = re.findall(r'"\.\./(\w+\.cpp)"', (LIBRARY / "graph/operators.hpp").read_text())
    for path in sorted(path for path in LIBRARY.glob("*.cpp") if path.name not in in_graph):
        create = f"#define MKB_KERNEL(...) mkb::Kernel* create_{path.stem}() {{ return new __VA_ARGS__(); }}"
        lines += ["#undef MKB_KERNEL", create, f'#include "{path}"']
    (tmp_path / "all.cpp").write_text("\n".join(lines))
    assert complaints(f"-I{LIBRARY}", tmp_path / "all.cpp") is None


@pytest.mark.parametrize("compiler", sampled(COMPILERS, ["clang"]))
def test_what_runs_in_mnn(complaints, mnn_tree, tmp_path):
    (tmp_path / "kernels.inc").touch()
    examples = ROOT / "src/mkb/engines/mnn/examples"
    (tmp_path / "backend").mkdir()
    (tmp_path / "backend/cpu").symlink_to(examples / "atomic")
    kernels = [*examples.rglob("*.cpp"), ROOT / "src/mkb/engines/mnn/templates/adapter.cpp"]
    (tmp_path / "kernels.cpp").write_text(
        "".join(f'#include "{path}"\n' for path in [NATIVE / "mnn/in_mnn/prelude.hpp", *kernels])
    )
    flags = [*MNN_FLAGS, "-DMKB_COMPOSITE=", "-DMKB_VERIFIED_ARCHITECTURE", '-DMKB_MNN_VERSION=""', f"-I{tmp_path}"]
    flags += [f"-isystem{framework_headers() / folder}" for folder in INCLUDE_FOLDERS]
    sources = [NATIVE / "mnn" / name for name in ("host/host.cpp", "app/engine.cpp", "app/mkb_kernels.cpp")]
    sources.append(NATIVE / "mnn/regions/for_judge.cpp")
    assert complaints(*flags, *sources, tmp_path / "kernels.cpp") is None
