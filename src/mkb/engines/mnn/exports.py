"""The functions that a kernel of the mnn form can link to. Stock MNN hides most of what its headers declare."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from mkb.engines.mnn import wheel
from mkb.engines.mnn.releases import engine_libraries
from mkb.errors import MkbError

# Hidden in MNN, and defined by native/mnn/in_mnn/registration.cpp.
_OF_OUR_HOST = frozenset(
    {
        "MNN::CPUBackend::addCreator",
        "MNN::GeometryComputer::registerGeometryComputer",
        "MNN::Express::OnnxExtraManager::_ReshapeF",
        "MNN::Express::OnnxExtraManager::get",
        "MNN::Express::OnnxExtraManager::insert",
    }
)
_START = re.compile(r"_Z(?P<nested>NK?)?(?=\d)")
_LENGTH = re.compile(r"\d+")
_OPERATORS = {"pl": "+", "mi": "-", "ml": "*", "dv": "/", "aS": "=", "eq": "==", "ix": "[]", "cl": "()"}


def linkable(platform: str) -> frozenset[str]:
    """Returns the qualified names that a kernel can link to.

    Where the platform's library is not installed, this machine's stands in for it.
    """
    libraries = [wheel.engine()]
    with suppress(MkbError):
        libraries = [*engine_libraries(platform).values()]
    return _OF_OUR_HOST.union(*map(exported_by, libraries))


@cache
def exported_by(library: Path) -> frozenset[str]:
    return frozenset(filter(None, map(qualified_name, _defined_symbols(library))))


def qualified_name(symbol: str) -> str | None:
    """Returns a symbol's name as C++ spells it, without the parameters.

    Returns None for the standard library's symbols and the compiler's own.
    """
    start = _START.match(symbol)
    if not start:
        return None if symbol.startswith("_Z") else symbol
    parts, rest = list[str](), symbol[start.end() :]
    while (length := _LENGTH.match(rest)) and (start["nested"] or not parts):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    if start["nested"] and rest[:1] in ("C", "D"):
        parts.append(parts[-1] if rest[0] == "C" else f"~{parts[-1]}")
    elif start["nested"] and rest[:1].islower():
        parts.append(f"operator{_OPERATORS.get(rest[:2], '')}")
    return "::".join(parts)


def _defined_symbols(library: Path) -> Iterator[str]:
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    with library.open("rb") as file:
        for section in ELFFile(file).iter_sections("SHT_DYNSYM"):
            assert isinstance(section, SymbolTableSection)
            yield from (symbol.name for symbol in section.iter_symbols() if symbol["st_shndx"] != "SHN_UNDEF")
