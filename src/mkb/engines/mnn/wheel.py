"""MNN as its makers' Python wheel ships it. It can crash, and it prints, so it only ever runs in a child process."""

import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from mkb.engines.mnn.executable_stack import clear_executable_stack
from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.system.home import cached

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
    return _loadable_copy("_mnncengine")


def converter() -> Path:
    """Returns the library that holds MNN's converter."""
    return _loadable_copy("_tools")


def converter_command(library: Path) -> list[str]:
    """Returns the command of the converter in `library`, to be followed by its arguments."""
    return script_command(_CHILD, "convert", library)


def baseline_loader() -> list[str]:
    """Returns the command that loads the engine, to be followed by a worker's library and that worker's file."""
    return script_command(_CHILD, "serve", engine())


def script_command(script: Path, *arguments: str | Path) -> list[str]:
    """Returns the command that runs a script in this Python, with no site packages."""
    # Children get no environment, but some builds of Python cannot find their own library without this.
    path = os.environ.get("LD_LIBRARY_PATH")
    prefix = ["/usr/bin/env", f"LD_LIBRARY_PATH={path}"] if path else []
    return [*prefix, str(Path(sys.executable).resolve()), "-I", "-S", str(script), *map(str, arguments)]


def readable(library: Path) -> list[Path]:
    """Returns what a child has to read to load `library`."""
    prefix = Path(sys.base_prefix)
    # A Python that was built for an old glibc, as conda's are, does not start without this source of random numbers.
    python = [Path(sys.executable).resolve(), prefix / sys.platlibdir, prefix / "lib", Path("/dev/urandom")]
    return [*python, _CHILD, library.parent]


def _loadable_copy(module: str) -> Path:
    """Returns a copy of one of the wheel's libraries that does not ask for an executable stack.

    The originals ask for one without needing it, and glibc 2.41 and later refuse to load such a library.
    """
    spec = importlib.util.find_spec(module)
    if not spec or not spec.origin:
        raise MkbError("no_mnn", f"MNN's {module} library is missing; {_REINSTALL}")
    library = Path(spec.origin)
    originals = [library, *sorted(library.parent.glob(f"{_BUNDLED}/*"))]

    def copy(folder: Path) -> None:
        (folder / _BUNDLED).mkdir()
        for original in originals:
            try:
                clear_executable_stack(shutil.copyfile(original, folder / original.relative_to(library.parent)))
            except ValueError as error:
                raise MkbError("no_mnn", f"{original} is damaged ({error}); {_REINSTALL}") from None

    stamps = [f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in originals]
    return cached("mnn-wheel", digest(*stamps), copy) / library.name
