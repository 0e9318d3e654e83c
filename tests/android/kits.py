"""Stand-ins for the NDK and for MNN's Android release, laid out as their makers lay them out."""

import subprocess
from pathlib import Path

from mkb.compiler.device import QEMU
from mkb.engines.mnn import wheel
from mkb.engines.mnn.releases import wheel_engine
from mkb.frozen import digest
from mkb.system.home import cached
from tests.support import program

HERE = Path(__file__).parent


def make_ndk(folder, machine, revision="30.0.16248370"):
    prebuilt = folder / "toolchains/llvm/prebuilt/linux-x86_64"
    libraries = prebuilt / "sysroot/usr/lib/aarch64-linux-android"
    for path in (prebuilt / "bin", libraries):
        path.mkdir(parents=True)
    script = (HERE / "clang.sh.in").read_text().replace("@CLANG@", program("clang++", "clang++-19"))
    (prebuilt / "bin/clang").write_text(script.replace("@MACHINE@", machine))
    (prebuilt / "bin/clang").chmod(0o755)
    (prebuilt / "bin/clang++").symlink_to("clang")
    (libraries / "libc++_shared.so").write_text("What is built here uses libstdc++.")
    (folder / "source.properties").write_text(f"Pkg.Desc = Android NDK\nPkg.Revision = {revision}\n")
    return folder


def shared_ndk(machine):
    """One for all of pytest's workers, since what a compiler builds is cached under the compiler's path."""
    recipe = (machine, program("clang++", "clang++-19"), (HERE / "clang.sh.in").read_text(), Path(__file__).read_text())
    return cached("ndk", digest(*recipe), lambda folder: make_ndk(folder, machine))


def make_real_mnn(folder, platform="host"):
    """A wheel's own MNN, as a library that loads without Python: this machine's, or with QEMU the Arm build."""
    engine, library = wheel_engine(platform), folder / "arm64-v8a/libMNN.so"
    library.parent.mkdir(parents=True)
    bundled = wheel.bundled(engine).values()  # Named here too, so that a copy of the engine finds them.
    inputs = ["-x", "c++", "-", "-x", "none", *wheel.without_python(engine), "-Wl,--no-as-needed", engine, *bundled]
    flags = ["-shared", "-fPIC", "-Wl,-soname,libMNN.so", *{f"-Wl,-rpath,{path.parent}" for path in bundled}]
    compiler = program("aarch64-linux-gnu-g++" if platform == QEMU else "g++")
    version = f'char version[] = "{wheel.VERSION}";'
    subprocess.run([compiler, *inputs, *flags, "-o", library], input=version, text=True, check=True)
    return folder
