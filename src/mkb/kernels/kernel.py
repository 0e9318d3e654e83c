"""A kernel: C++ source files, named by the hash of their content."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Literal, Self

from pydantic import field_validator

from mkb.errors import MkbError
from mkb.frozen import Frozen, digest
from mkb.kernels.tokens import without
from mkb.system.text import decode

Form = Literal["portable", "mnn"]
KernelKind = Literal["portable", "atomic", "geometric", "composite"]  # All but the first are of the mnn form.

SOURCE_SUFFIXES = (".cpp", ".cc", ".cxx")
HEADER_SUFFIXES = (".hpp", ".h", ".hh", ".hxx", ".inl", ".inc", ".ipp", ".tpp", ".tcc")
MAX_FILES = 256
MAX_BYTES = 1 << 20

QUOTED_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE)
_NAME_PART = re.compile(r"\w[\w .,+()=-]{0,127}")
# Patterns for how each kind registers itself, and then for what each kind derives from. The latter tell the kind of a
# kernel that forgot to register.
_SIGNS: tuple[tuple[KernelKind, str], ...] = (
    ("composite", r"\bOnnxExtraManager\b"),
    ("geometric", r"\bREGISTER_GEOMETRY\b"),
    ("atomic", r"\bREGISTER_CPU_OP_CREATOR"),
    ("portable", r"\bMKB_KERNEL\b|\bmkb::(?!(Real|Half)\b)"),  # Both forms use those two types.
    ("geometric", r"\bGeometryComputer\b"),
    ("atomic", r"\bCPUBackend\b|\bnamespace MNN\b|\bMNN::"),
)


class Kernel(Frozen):
    """A kernel's source. `files` maps relative paths to text, and each .cpp file that no other includes is compiled."""

    files: Mapping[str, str]

    @property
    def hash(self) -> str:
        return digest(*(part for file in self.files.items() for part in file))

    @property
    def sources(self) -> list[str]:
        included = {other for name, text in self.files.items() for other in _included(name, text) if other != name}
        every = [name for name in self.files if name.endswith(SOURCE_SUFFIXES)]
        return [name for name in every if name not in included] or every

    @property
    def kind(self) -> KernelKind:
        """The kind of kernel, as its source shows."""
        code = "\n".join(without(source, "comment", "string") for source in self.files.values())
        return next((kind for kind, sign in _SIGNS if re.search(sign, code)), "portable")

    @property
    def form(self) -> Form:
        return "portable" if self.kind == "portable" else "mnn"

    @classmethod
    def from_source(cls, source: str) -> Self:
        return cls(files={"kernel.cpp": source})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a folder's C++ files, or one source file and the files beside or below it that it includes."""
        path = Path(path)
        if path.is_dir():
            names = [file.relative_to(path) for file in path.rglob("*") if _is_cpp(file.name) and file.is_file()]
            visible = [name for name in names if not any(part.startswith(".") for part in name.parts)]
            _check_count(len(visible))
            return cls(files={name.as_posix(): _read(path / name) for name in visible})
        if not path.is_file():
            raise MkbError("bad_kernel", f"{path}: no such file or folder; give a .cpp file, or a folder of them")
        name = path.name if _NAME_PART.fullmatch(path.name) and path.suffix in SOURCE_SUFFIXES else "kernel.cpp"
        files = {name: _read(path)}
        _add_includes(path.parent.resolve(), name, files)
        return cls(files=files)

    @field_validator("files")
    @classmethod
    def _check(cls, files: Mapping[str, str]) -> Mapping[str, str]:
        _check_count(len(files))
        for name in files:
            parts = name.split("/")
            if not (_is_cpp(name) and len(parts) <= 8 and all(_NAME_PART.fullmatch(part) for part in parts)):
                raise MkbError("bad_kernel", f"{name!r} cannot name a kernel's file; use a name like src/gemm.cpp")
            if any(other.startswith(name + "/") for other in files):
                raise MkbError("bad_kernel", f"{name!r} is both a file and a folder; rename one")
        if not any(name.endswith(SOURCE_SUFFIXES) for name in files):
            raise MkbError("bad_kernel", "the kernel has no source file; it needs at least one .cpp")
        # Half a surrogate pair, which a model's JSON can hold, has no UTF-8 form.
        encoded = {name: files[name].encode(errors="replace") for name in sorted(files)}
        _check_size("the kernel", sum(map(len, encoded.values())))
        return {name: data.decode() for name, data in encoded.items()}


def _is_cpp(name: str) -> bool:
    return name.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES)


def _check_count(count: int) -> None:
    if count > MAX_FILES:
        raise MkbError("bad_kernel", f"the kernel has {count} files, and the limit is {MAX_FILES}")


def _check_size(what: object, size: int) -> None:
    if size > MAX_BYTES:
        raise MkbError("bad_kernel", f"{what} has {size:,} bytes of source, and the limit is {MAX_BYTES:,}")


def _read(path: Path) -> str:
    try:
        _check_size(path, path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        raise MkbError("bad_kernel", f"cannot read {path}: {error.strerror}") from None
    text = decode(data)
    if "\0" in text:
        raise MkbError("bad_kernel", f"{path} is not a text file; give C++ source, saved as UTF-8")
    return text


def _included(name: str, text: str) -> list[str]:
    return [os.path.normpath(PurePosixPath(name).parent / path) for path in QUOTED_INCLUDE.findall(text)]


def _add_includes(root: Path, name: str, files: dict[str, str]) -> None:
    for header in _included(name, files[name]):
        path = root / header
        own = not header.startswith(("/", "..")) and path.is_file() and path.resolve().is_relative_to(root)
        if own and _is_cpp(header) and header not in files:
            files[header] = _read(path)
            _check_count(len(files))
            _add_includes(root, header, files)
