"""Stand-ins for the NDK and for MNN's Android release, laid out as their makers lay them out."""

import subprocess
from pathlib import Path

from elftools.elf.elffile import ELFFile

from mkb.compiler.runtime import NATIVE
from mkb.engines.mnn import wheel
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


def make_real_mnn(folder):
    """The wheel's own MNN, as a library that loads without Python. It never calls what it imports from there."""
    engine = wheel.engine()
    with engine.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        imported = [each.name for each in symbols if each["st_shndx"] == "SHN_UNDEF" and "Py" in each.name[:3]]
    source = f'char version[] = "{wheel.VERSION}";' + "".join(f"char {name}[512];" for name in imported)
    bundled = engine.with_name("mnn.libs")  # Named here too, so that a copy of the engine finds them.
    libraries = ["-Wl,--no-as-needed", engine, *bundled.iterdir(), f"-Wl,-rpath,{bundled}"]
    return _link(folder, [program("g++"), "-x", "c++", "-", "-x", "none", *libraries], source)


def make_arm64_mnn(folder):
    compiler = [program("aarch64-linux-gnu-g++"), "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{NATIVE}", f"-I{NATIVE}/mnn"]
    return _link(folder, [*compiler, HERE / "no_mnn.cpp"], "")


def _link(folder, command, source):
    (folder / "arm64-v8a").mkdir(parents=True)
    output = ["-shared", "-fPIC", "-Wl,-soname,libMNN.so", "-o", folder / "arm64-v8a/libMNN.so"]
    subprocess.run([*command, *output], input=source, text=True, check=True)
    return folder
