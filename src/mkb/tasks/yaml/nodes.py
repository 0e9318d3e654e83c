"""Reads a graph's nodes, which a task file writes as `y = Conv(x, w, pads=[1, 1, 1, 1])`, and works out sizes."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mkb.errors import MkbError, did_you_mean
from mkb.tasks.yaml.document import YamlFile

_OMITTED = "omitted"
_LONGEST = 500  # Python's parser and this module both recurse, so a text may not nest without end.


@dataclass(frozen=True)
class WrittenNode:
    operator: str
    inputs: tuple[str, ...]  # With "" for an omitted input, as in ONNX.
    outputs: tuple[str, ...]
    attributes: Mapping[str, ast.expr]


def read_nodes(source: YamlFile, texts: Sequence[str]) -> list[WrittenNode]:
    nodes = []
    for index, text in enumerate(texts):
        with source.at(("nodes", index)):
            nodes.append(_node(text))
    return nodes


def _node(text: str) -> WrittenNode:
    match _parsed(text):
        case [ast.Assign([target], ast.Call(ast.Name(operator), arguments, keywords))]:
            outputs = target.elts if isinstance(target, ast.Tuple) else [target]
            attributes = {keyword.arg or "": keyword.value for keyword in keywords}
            if len(attributes) < len(keywords):
                raise MkbError("bad_task", "an attribute is given twice; remove one")
            return WrittenNode(operator, tuple(map(_name, arguments)), tuple(map(_name, outputs)), attributes)
    raise MkbError("bad_task", "this is not a node; write one like `y = Conv(x, w, pads=[1, 1, 1, 1])`")


def _name(tensor: ast.expr) -> str:
    if not isinstance(tensor, ast.Name):
        cure = "give it a name, and write a constant under `inputs`"
        raise MkbError("bad_task", f"'{ast.unparse(tensor)}' is not a tensor's name; {cure}")
    return "" if tensor.id == _OMITTED else tensor.id


def _parsed(text: str) -> list[ast.stmt]:
    if len(text) > _LONGEST:
        raise MkbError("bad_task", f"a node or a size may have {_LONGEST} characters; use shorter names")
    try:
        return ast.parse(text.strip()).body
    except (SyntaxError, ValueError):
        return []


def extent(text: str, sizes: Mapping[str, int]) -> int:
    """Returns the length of an axis, such as `3`, `channels` or `depth / block`."""
    match _parsed(text):
        case [ast.Expr(expression)] if (length := _size(expression, sizes)) >= 0:
            return length
    raise MkbError("bad_task", f"'{text}' is not a length; write a whole number, or name one of `sizes`")


def attribute_text(value: ast.expr, sizes: Mapping[str, int]) -> str | list[str | list[str]]:
    """Returns an attribute as a file of one operator would write it."""
    match value:
        case ast.List(items):
            return [attribute_text(item, sizes) for item in items]  # type: ignore[misc]
        case ast.Constant(str(text)):
            return text
        case ast.Constant(float()) | ast.UnaryOp(ast.USub(), ast.Constant()):
            return ast.unparse(value)
    return str(_size(value, sizes))


def _size(expression: ast.expr, sizes: Mapping[str, int]) -> int:
    match expression:
        case ast.Constant(int(number)):
            return int(number)
        case ast.Name(name) if name in sizes:
            return sizes[name]
        case ast.Name(name):
            hint = did_you_mean(name, sizes) or "; add it under `sizes`, or put text in quotes"
            raise MkbError("bad_task", f"there is no size '{name}'{hint}")
        case ast.BinOp(left, ast.Mult(), right):
            return _size(left, sizes) * _size(right, sizes)
        case ast.BinOp(left, ast.Div(), right) if divisor := _size(right, sizes):
            return -(-_size(left, sizes) // divisor)  # Rounded up, as the number of blocks or of strides is.
    cure = "use whole numbers, `sizes`, * and /, and do not divide by 0"
    raise MkbError("bad_task", f"cannot work out '{ast.unparse(expression)}'; {cure}")
