"""Finds the source text of the definitions in operators/. The modules are read as text, so torch is not needed."""

import ast
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).with_name("operators")


@dataclass(frozen=True)
class SourceDefinition:
    callee: str  # The definition's own name, or the name of the torch function that it stands for.
    source: str
    keywords: frozenset[str]
    uses: frozenset[str]


@cache
def definitions() -> Mapping[str, SourceDefinition]:
    found = {}
    for text, statement in _statements():
        uses = frozenset(node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        match statement:
            case ast.FunctionDef(name=name, args=arguments):
                keywords = frozenset(argument.arg for argument in arguments.kwonlyargs)
                local = {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)} | _assigned(statement)
                found[name] = SourceDefinition(
                    name, ast.get_source_segment(text, statement) or "", keywords, uses - local
                )
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                found[name] = SourceDefinition(ast.unparse(value), "", frozenset(), uses - {name})
    return found


@cache
def imported_names() -> Mapping[str, tuple[str, ast.alias]]:
    """Returns, for each name that the modules import, the module that it comes from, if any, and its import alias."""
    return {
        alias.asname or alias.name: (getattr(statement, "module", ""), alias)
        for _, statement in _statements()
        if isinstance(statement, ast.Import | ast.ImportFrom)
        for alias in statement.names
    }


def preamble(names: Iterable[str]) -> tuple[list[list[str]], list[str]]:
    """Returns the groups of imports, and the functions, that code needs in order to use `names`."""
    needed, pending = set(), ["torch", *names]
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += definitions()[name].uses if name in definitions() else ()
    sources = [each.source for name, each in definitions().items() if name in needed and each.source]
    return _imports(needed), sources


def _imports(needed: set[str]) -> list[list[str]]:
    entries = [imported_names()[name] for name in sorted(needed & imported_names().keys())]
    lines = sorted(f"import {ast.unparse(alias)}" for module, alias in entries if not module)
    for source in sorted({module for module, _ in entries if module}):
        lines.append(f"from {source} import {', '.join(alias.name for module, alias in entries if module == source)}")
    standard = [line for line in lines if re.split(r"[ .]", line)[1] in sys.stdlib_module_names]
    return list(filter(None, (standard, [line for line in lines if line not in standard])))


def _assigned(function: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


@cache
def _statements() -> list[tuple[str, ast.stmt]]:
    texts = [path.read_text() for path in sorted(_FOLDER.glob("*.py"))]
    return [(text, statement) for text in texts for statement in ast.parse(text).body]
