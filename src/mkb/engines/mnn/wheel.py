"""MNN as its makers' Python wheel ships it. It can crash, and it prints, so it only ever runs in a child process."""

import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from mkb.engines.mnn.executable_stack import clear_executable_stack
from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.system.home import cached
from mkb.system.python import script_command

VERSION = "3.6.1"

_CHILD = Path(__file__).with_name("child.py")
_BUNDLED = "mnn.libs"  # The libraries look for this folder beside them.
_REINSTALL = f"run `pip install --force-reinstall --no-deps mnn=={VERSION}`"


def check_installed() -> None:
    try:
        found = importlib.metadata.version("mnn")
    except importlib.metadata.PackageNotFoundError:
        found = "none"
    if found != VERSION:
        raise MkbError("no_mnn", f"MNN {VERSION} is needed, and {found} is installed; run `pip install mnn=={VERSION}`")


def check_loads(library: Path) -> None:
    """Raises MkbError, with the loader's reason, unless a child can load `library`."""
    child = subprocess.run(
        script_command(_CHILD, "load", library), env={}, capture_output=True, text=True, errors="replace", check=False
    )
    if child.returncode != 0:
        reason = child.stderr.strip().rpartition("\n")[2] or f"status {child.returncode}"
        raise MkbError(
            "no_mnn", f"MNN's {library.name} does not load ({reason}); install what it lacks, or {_REINSTALL}"
        )


def engine() -> Path:
    """Returns the library that holds all of MNN's engine."""
    return loadable_copy(_installed("_mnncengine"))


def converter() -> Path:
    """Returns the library that holds MNN's converter."""
    return loadable_copy(_installed("_tools"))


def converter_command(library: Path) -> list[str]:
    """Returns the command of the converter in `library`, to be followed by its arguments."""
    return script_command(_CHILD, "convert", library)


def readable(library: Path) -> list[Path]:
    """Returns what a child has to read to load `library`."""
    prefix = Path(sys.base_prefix)
    # A Python that was built for an old glibc, as conda's are, does not start without this source of random numbers.
    python = [Path(sys.executable).resolve(), prefix / sys.platlibdir, prefix / "lib", Path("/dev/urandom")]
    return [*python, _CHILD, library.parent]


def bundled(library: Path) -> dict[str, Path]:
    """Returns the libraries that one of the wheel's libraries needs, by their paths from its folder."""
    return {f"{_BUNDLED}/{path.name}": path for path in sorted(library.parent.glob(f"{_BUNDLED}/*"))}


def without_python(library: Path) -> list[str]:
    """Returns the flags for a program that loads one of the wheel's libraries with no Python.

    The program defines all that the library imports from Python. None of it is called, but the loader must find it.
    """

    def make(folder: Path) -> None:
        from elftools.elf.elffile import ELFFile
        from elftools.elf.sections import SymbolTableSection

        with library.open("rb") as file:
            table = ELFFile(file).get_section_by_name(".dynsym")
            assert isinstance(table, SymbolTableSection)
            imported = [symbol.name for symbol in table.iter_symbols() if symbol["st_shndx"] == "SHN_UNDEF"]
        arrays = (f"char {name}[512];\n" for name in imported if name.startswith(("Py", "_Py")))
        (folder / "python.cpp").write_text("".join(arrays))

    return [str(cached("mnn-imports", digest(str(library)), make) / "python.cpp")]


def _installed(module: str) -> Path:
    spec = importlib.util.find_spec(module)
    if not spec or not spec.origin:
        raise MkbError("no_mnn", f"MNN's {module} library is missing; {_REINSTALL}")
    return Path(spec.origin)


def loadable_copy(library: Path) -> Path:
    """Returns a copy of one of the wheel's libraries that does not ask for an executable stack.

    The originals ask for one without needing it, and glibc 2.41 and later refuse to load such a library.
    """
    originals = [library, *bundled(library).values()]

    def copy(folder: Path) -> None:
        (folder / _BUNDLED).mkdir()
        for original in originals:
            try:
                clear_executable_stack(shutil.copyfile(original, folder / original.relative_to(library.parent)))
            except ValueError as error:
                raise MkbError("no_mnn", f"{original} is damaged ({error}); {_REINSTALL}") from None

    stamps = [f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in originals]
    return cached("mnn-wheel", digest(*stamps), copy) / library.name
