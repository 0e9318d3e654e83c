"""Lists the public declarations of an MNN header, each on one line and without a body."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from tree_sitter import Node

from mkb.solvers.moka.tools import syntax

_DECLARATIONS = ("declaration", "field_declaration", "type_definition")
_NEEDS_NO_SYMBOL = re.compile(r"\b(inline|virtual|override)\b|= ?(default|delete)")


@dataclass(frozen=True)
class Member:
    scope: tuple[str, ...]
    name: str
    text: str
    # A "symbol" is a function that is only declared, and so has to come from the library.
    kind: Literal["class", "enumerator", "symbol", "macro", "other"] = "other"

    @property
    def qualified(self) -> str:
        return "::".join((*self.scope, self.name))

    def is_hidden(self, linkable: Collection[str]) -> bool:
        """Returns whether this is a function that the library does not export. A C function is exported unscoped."""
        return self.kind == "symbol" and self.qualified not in linkable and self.name not in linkable


@cache
def members_of(header: str) -> tuple[Member, ...]:
    """Returns the public members of a header, given its preprocessed text."""
    members = list(_inside(syntax.parse(header), (), public=True))
    defined_later = {member.qualified for member in members if "::" in member.name}
    return tuple(
        replace(member, kind="other") if member.qualified in defined_later else member
        for member in members
        if "::" not in member.name
    )


def _inside(block: Node, scope: tuple[str, ...], *, public: bool) -> Iterator[Member]:
    for node in block.named_children:
        if node.type == "access_specifier":
            public = syntax.text_of(node) == "public"
        elif public:
            yield from _members(node, scope)


def _members(outer: Node, scope: tuple[str, ...]) -> Iterator[Member]:
    node = outer.named_children[-1] if outer.type == "template_declaration" else outer
    type_ = node.child_by_field_name("type") if node.type in _DECLARATIONS else None
    if type_ and type_.child_by_field_name("body"):
        node = outer = type_
    name, body = syntax.name_of(node), node.child_by_field_name("body")
    if node.type in ("namespace_definition", "linkage_specification") and body:
        yield from _inside(body, (*scope, name) if name else scope, public=True)
    elif node.type in syntax.CLASSES and body:
        *within, name = (*scope, *name.split("::"))
        yield Member(tuple(within), name, _before(outer, body), "class")
        yield from _inside(body, (*within, name), public=node.type == "struct_specifier")
    elif node.type == "enum_specifier" and body:
        yield Member(scope, name, _before(node, None))
        for value in body.named_children:
            yield Member(scope, syntax.name_of(value), f"enum {name} {{ {_before(value, None)}, ... }}", "enumerator")
    elif node.type in ("preproc_def", "preproc_function_def"):
        whole, expansion = _before(node, None), node.child_by_field_name("value")
        is_statement = ";" in syntax.text_of(expansion)
        yield Member((), name, _before(node, expansion) if is_statement else whole, "macro")
    elif node.type == "function_definition":
        initializers = next((child for child in node.children if child.type == "field_initializer_list"), None)
        yield Member(scope, name.replace(" ", ""), _before(outer, initializers or body))
    elif node.type in (*_DECLARATIONS, "alias_declaration") and name:
        text = _before(outer, None)
        is_function = node.type != "type_definition" and re.search(rf"{re.escape(name)} ?\(", text)
        needs_symbol = is_function and node == outer and not _NEEDS_NO_SYMBOL.search(syntax.text_of(node))
        yield Member(scope, name.replace(" ", ""), text, "symbol" if needs_symbol else "other")


def _before(node: Node, end: Node | None) -> str:
    text = (node.text or b"")[: end.start_byte - node.start_byte if end else None].decode(errors="replace")
    return " ".join(text.replace("\\\n", " ").split()).replace("inline ", "").rstrip(";")
