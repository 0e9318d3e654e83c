"""Parses C++ with tree-sitter, which also reads broken code."""

from collections.abc import Iterator
from functools import cache

import tree_sitter
import tree_sitter_cpp

CLASSES = ("class_specifier", "struct_specifier")


@cache
def language() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_cpp.language())


def parse(source: str) -> tree_sitter.Node:
    return tree_sitter.Parser(language()).parse(source.encode()).root_node


def text_of(node: tree_sitter.Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def ancestors(node: tree_sitter.Node | None) -> Iterator[tree_sitter.Node]:
    """Yields the node and every node that encloses it, from the inside out."""
    while node:
        yield node
        node = node.parent


def name_of(definition: tree_sitter.Node) -> str:
    """Returns the name of a function, class or namespace."""
    node = definition.child_by_field_name("name") or definition.child_by_field_name("declarator")
    while node and node.type.endswith("declarator"):
        # A reference's declarator has no field for what it wraps.
        node = node.child_by_field_name("declarator") or next(iter(node.named_children), None)
    return text_of(node)


def scope_of(node: tree_sitter.Node | None) -> list[str]:
    """Returns the names of the namespaces and classes around a node, from the outside in."""
    scopes = [each for each in ancestors(node) if each.type in (*CLASSES, "namespace_definition")]
    return [name for name in map(name_of, reversed(scopes)) if name]
