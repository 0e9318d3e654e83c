"""Explains why a kernel cannot use a name from MNN: the name is invented, hidden, or in a header that is off limits."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from mkb.compiler.device import Device
from mkb.compiler.diagnostics import Diagnostic
from mkb.engines.mnn import off_limits
from mkb.solvers.mnn_form.framework import Framework, as_included
from mkb.solvers.moka.tools.repository import Files
from mkb.solvers.moka.tools.symbols import Declaration, declarations_in, intrinsics, nearest_to, unknown_names

_MOST_NAMES = 6
_NO_HEADER = re.compile(r"'?(?P<path>[\w./-]+)'?(?:: No such file or directory| file not found)")
_NO_SYMBOL = re.compile(r"undefined (?:reference to [`']|symbol: )(?P<name>[\w:~]+)(?:[('\[]|$)")
# Headers for graphics and the converter's internals are slow to parse, and hold nothing that a kernel needs.
_NOT_INDEXED = re.compile(r"include/MNN/(Matrix|Rect)\.h|tools/(?!.*OnnxExtraManager)|.*(TFQuantizeOp|TrainInfo)_")
_LONGEST_DECLARATION = 400
_FREE = (None, "MNN")  # The owners that an error reports for an unqualified name.
_IN_SCOPE = ("", "MNN", "Express", "Execution")  # The scopes in which an unqualified name is found.


@dataclass(frozen=True)
class UnavailableName:
    name: str
    # A "declared" name is available, but not in the way that the kernel asks for it.
    status: Literal["invented", "hidden", "off_limits", "declared"]
    header: str | None = None
    nearest: tuple[Declaration, ...] = ()


def look_up(
    diagnostics: Iterable[Diagnostic], kernel: Files, framework: Framework, device: Device
) -> list[UnavailableName]:
    diagnostics = list(diagnostics)
    paths = dict.fromkeys(match["path"] for entry in diagnostics if (match := _NO_HEADER.match(entry.message)))
    found = [_header(path, framework) for path in paths]
    own = [declaration for name, source in kernel.items() for declaration in declarations_in(name, source)]
    own_classes = {entry.name for entry in own if entry.text.startswith(("class", "struct"))}
    names = unknown_names(diagnostics)
    for match in filter(None, (_NO_SYMBOL.match(entry.message) for entry in diagnostics)):
        *scope, name = match["name"].split("::")
        if not own_classes.intersection(scope):  # The kernel's own undefined function needs no look-up.
            names[name] = scope[-1] if scope else None
    if names:
        usable, hidden = index_of(framework)
        local = own + intrinsics(device.features)
        unqualified = [entry for entry in usable if entry.owner in _IN_SCOPE] + local
        found += (
            _name(name, owner, unqualified if owner in _FREE else usable + local, hidden)
            for name, owner in list(names.items())[:_MOST_NAMES]
        )
    return found


def _header(path: str, framework: Framework) -> UnavailableName:
    leaf = path.rpartition("/")[2]
    if allowed := next((name for name in framework.headers if name.endswith(f"/{leaf}")), None):
        return UnavailableName(path, "declared", nearest=(Declaration(leaf, "", allowed, _include(allowed)),))
    header = off_limits.header_named(path)
    headers = [Declaration(name.rpartition("/")[2], "", name, _include(name)) for name in framework.headers]
    return (
        UnavailableName(path, "off_limits", header)
        if header
        else UnavailableName(path, "invented", nearest=nearest_to(leaf, None, headers)[:3])
    )


def _include(header: str) -> str:
    return f'#include "{as_included(header)}"'


def _name(name: str, owner: str | None, usable: list[Declaration], hidden: list[Declaration]) -> UnavailableName:
    free = owner in _FREE
    unknown = UnavailableName(name, "invented", nearest=nearest_to(name, None if free else owner, usable))

    def exact(index: list[Declaration]) -> Declaration | None:
        owners = _IN_SCOPE if free else (owner,)
        return next((entry for entry in index if entry.name == name and entry.owner in owners), None)

    if declaration := exact(usable):
        return replace(unknown, status="declared", header=declaration.file)
    if declaration := exact(hidden):
        return replace(unknown, status="hidden", header=declaration.file)
    known_owner = not free and any(entry.owner == owner for entry in (*usable, *hidden))
    header = None if known_owner else off_limits.header_declaring(name if free or not owner else owner)
    return UnavailableName(name, "off_limits", header) if header else unknown


def index_of(framework: Framework) -> tuple[list[Declaration], list[Declaration]]:
    """Returns the declarations that a kernel can use, and the declarations that are hidden from it."""
    usable: list[Declaration] = []
    hidden: list[Declaration] = []
    for header in framework.headers:
        for member in () if _NOT_INDEXED.match(header) else framework.members(header):
            owner, text = "".join(member.scope[-1:]), member.text[:_LONGEST_DECLARATION]
            (hidden if member.is_hidden(framework.linkable) else usable).append(
                Declaration(member.name, owner, as_included(header), text)
            )
    return usable, hidden
