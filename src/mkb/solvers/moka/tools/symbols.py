"""Finds the declared names that are nearest to a name that a model invented."""

import difflib
import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tree_sitter

from mkb.compiler.device import Device
from mkb.compiler.diagnostics import Diagnostic
from mkb.compiler.toolchain import find_arm64_toolchain, find_toolchain
from mkb.errors import MkbError
from mkb.solvers.moka.tools import syntax
from mkb.solvers.moka.tools.repository import Files

_MOST_NAMES, _MOST_DECLARATIONS = 6, 10

# How gcc and clang say that a name, or a way of calling it, does not exist.
_UNKNOWN = [
    re.compile(pattern)
    for pattern in (
        r"'[^']*?(?P<owner>\w+)'(?: \{aka [^}]*\})? has no member named '(?P<name>\w+)'",
        r"'(?P<name>\w+)' is not a member of '[^']*?(?P<owner>\w+)'",
        r"no (?:member|type|template) named '(?P<name>\w+)'(?: in (?:namespace )?'[^']*?(?P<owner>\w+)')?",
        r"'(?P<name>\w+)'(?: in \w+ '[^']*?(?P<owner>\w+)')? (?:was not decl|has not been decl|does not name a)",
        r"(?:undeclared identifier|unknown type name) '(?P<name>\w+)'",
        r"no matching (?:member )?function for call to '(?:[\w:]*?(?P<owner>\w+)::)?(?P<name>\w+)",
    )
]
_DECLARATIONS = """
(function_declarator declarator: [(identifier) (field_identifier)] @name)
(class_specifier name: (type_identifier) @name body: (_))
(struct_specifier name: (type_identifier) @name body: (_))
(enum_specifier name: (type_identifier) @name body: (_))
(enumerator name: (identifier) @name)
(preproc_function_def name: (identifier) @name)
"""
_WHOLE = (
    "function_definition",
    "field_declaration",
    "declaration",
    "enum_specifier",
    "preproc_function_def",
    *syntax.CLASSES,
)
# The compilers' headers are thick with attributes, some behind macros that no parser could know.
_NOISE = re.compile(
    r"__attribute__ ?\(\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\)"
    r"|\b(?:__DEFAULT_FN_ATTRS\w*|__ai|__extension__|__inline(?:__)?)\b"
)
_INTRINSIC_HEADERS = {
    "sse": ("xmmintrin.h",),
    "sse2": ("emmintrin.h", "pmmintrin.h"),
    "ssse3": ("tmmintrin.h",),
    "sse4_1": ("smmintrin.h",),
    "avx": ("avxintrin.h",),
    "avx2": ("avx2intrin.h",),
    "fma": ("fmaintrin.h",),
    "avx512f": ("avx512fintrin.h",),
    "asimd": ("arm_neon.h",),
}


@dataclass(frozen=True)
class Declaration:
    name: str
    owner: str  # The class, enum or namespace that declares the name.
    file: str
    text: str


@dataclass(frozen=True)
class Invented:
    name: str
    nearest: tuple[Declaration, ...]


def look_up_invented(diagnostics: Iterable[Diagnostic], files: Files, device: Device) -> list[Invented]:
    unknown = unknown_names(diagnostics)
    if not unknown:
        return []
    index = [declaration for name, source in files.items() for declaration in declarations_in(name, source)]
    index += intrinsics(device.features)
    return [Invented(name, nearest_to(name, owner, index)) for name, owner in list(unknown.items())[:_MOST_NAMES]]


def unknown_names(diagnostics: Iterable[Diagnostic]) -> dict[str, str | None]:
    """Returns each name that the compiler did not find, with the class or namespace that it was sought in."""
    matches = (next(filter(None, (each.search(entry.message) for each in _UNKNOWN)), None) for entry in diagnostics)
    return {match["name"]: match.groupdict().get("owner") for match in matches if match}


def declarations_in(file: str, source: str) -> Iterator[Declaration]:
    """Yields a file's declarations that a kernel may use: nothing private, local, or in a `detail` namespace."""
    root = syntax.parse(_NOISE.sub("", source))
    names = tree_sitter.QueryCursor(tree_sitter.Query(syntax.language(), _DECLARATIONS)).captures(root).get("name", [])
    for name in sorted(names, key=lambda node: node.start_byte):
        around = list(syntax.ancestors(name))
        whole = next((node for node in around if node.type in _WHOLE), None)
        if whole is None or any(node.type == "compound_statement" for node in around):
            continue
        scope = syntax.scope_of(whole.parent) + ([syntax.name_of(whole)] if around[1].type == "enumerator" else [])
        outer = whole.parent if whole.parent and whole.parent.type == "template_declaration" else whole
        if "detail" not in scope and not _is_private(outer):
            yield Declaration(syntax.text_of(name), scope[-1] if scope else "", file, _heading(whole, outer))


def _heading(whole: tree_sitter.Node, outer: tree_sitter.Node) -> str:
    """Returns the declaration without its body, on one line."""
    rest = [child for child in whole.children if child.type in ("field_initializer_list", "preproc_arg")]
    body = None if whole.type == "enum_specifier" else next(iter(rest), None) or whole.child_by_field_name("body")
    text = (outer.text or b"")[: body.start_byte - outer.start_byte if body else None].decode(errors="replace")
    return " ".join(text.replace("\\\n", " ").split()).removeprefix("extern ").removeprefix("static ").rstrip(";")


def _is_private(member: tree_sitter.Node) -> bool:
    sibling = member.prev_named_sibling if member.parent and member.parent.type == "field_declaration_list" else None
    while sibling and sibling.type != "access_specifier":
        sibling = sibling.prev_named_sibling
    return sibling is not None and syntax.text_of(sibling) != "public"


def nearest_to(name: str, owner: str | None, index: list[Declaration]) -> tuple[Declaration, ...]:
    """Returns the declarations that are nearest to a name in spelling.

    Members of `owner` qualify however unlike they are, since `numel` is nothing like `size` by spelling.
    """
    members = [entry for entry in index if entry.owner == owner and entry.name.lstrip("~") != owner]
    names = {entry.name for entry in members or index}
    close = difflib.get_close_matches(name, names, _MOST_DECLARATIONS, cutoff=0 if members else 0.6)
    by_text = {entry.text: entry for each in close for entry in members or index if entry.name == each}
    return tuple(by_text.values())[:_MOST_DECLARATIONS]


@cache
def intrinsics(features: tuple[str, ...]) -> list[Declaration]:
    """Returns the intrinsics of the target's instruction sets, as far as the local compiler's headers declare them."""
    try:
        toolchain = find_toolchain()
        if "asimd" in features and toolchain.family == "gcc" and not toolchain.machine.startswith("aarch64"):
            toolchain = find_arm64_toolchain()  # gcc has only its own architecture's headers.
        command = [str(toolchain.path), "-print-file-name=include"]
    except MkbError:
        return []
    folder = Path(subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip())
    headers = [folder / name for feature in features for name in _INTRINSIC_HEADERS.get(feature, ())]
    return [
        entry
        for path in headers
        if path.is_file()
        for entry in declarations_in(path.name, path.read_text(errors="replace"))
    ]
