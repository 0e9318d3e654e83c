"""Reads a graph's nodes, which a task file writes as `y = Conv(x, w, pads=[1, 1, 1, 1])`, and works out sizes."""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import add, mul, sub

from mkb.errors import MkbError, did_you_mean
from mkb.tasks.yaml.document import YamlFile
from mkb.tasks.yaml.task_file import GraphInputEntry

_OMITTED = "omitted"
_LONGEST = 500  # Python's parser and this module both recurse, so a text may not nest without end.


@dataclass(frozen=True)
class WrittenNode:
    operator: str
    inputs: tuple[str, ...]  # With "" for an omitted input, as in ONNX.
    outputs: tuple[str, ...]
    attributes: Mapping[str, ast.expr]
    literals: Mapping[str, ast.expr]  # The inputs that are written in place, by the names that they were given.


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
            written = tuple(map(_name, outputs))
            literals = {f"{''.join(written[:1])}_{place}": each for place, each in enumerate(arguments)}
            read = tuple(name if _is_literal(each) else _name(each) for name, each in literals.items())
            literals = {name: each for name, each in literals.items() if _is_literal(each)}
            return WrittenNode(operator, read, written, attributes, literals)
    raise MkbError("bad_task", "this is not a node; write one like `y = Conv(x, w, pads=[1, 1, 1, 1])`")


def _is_literal(argument: ast.expr) -> bool:
    match argument:
        case ast.List() | ast.Constant() | ast.UnaryOp() | ast.BinOp() | ast.Call(ast.Name("sqrt")):
            return True
    return False


def _name(tensor: ast.expr) -> str:
    if not isinstance(tensor, ast.Name):
        cure = "give it a name, and write it as a node of its own"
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
        case [ast.Expr(expression)] if isinstance(length := _number(expression, sizes), int) and length >= 0:
            return length
    raise MkbError("bad_task", f"'{text}' is not a length; write a whole number, or name one of `sizes`")


def attribute_text(value: ast.expr, sizes: Mapping[str, int]) -> str | list[str | list[str]]:
    """Returns an attribute as a file of one operator would write it."""
    match value:
        case ast.List(items):
            return [attribute_text(item, sizes) for item in items]  # type: ignore[misc]
        case ast.Constant(str(text)):
            return text
    return str(_number(value, sizes))


def literal_entry(value: ast.expr, sizes: Mapping[str, int]) -> GraphInputEntry:
    """Returns the entry of a constant that is written in place. It is int64 if all of its numbers are whole."""
    numbers = [_number(item, sizes) for item in (value.elts if isinstance(value, ast.List) else [value])]
    whole = all(isinstance(number, int) for number in numbers)
    data = numbers if isinstance(value, ast.List) else numbers[0]
    return GraphInputEntry(dtype="int64" if whole else "float32", data=data)


def _number(expression: ast.expr, sizes: Mapping[str, int]) -> int | float:
    match expression:
        case ast.Constant(int(number)):
            return int(number)
        case ast.Constant(float(real)):
            return real
        case ast.Name(name) if name in sizes:
            return sizes[name]
        case ast.Name(name):
            hint = did_you_mean(name, sizes) or "; add it under `sizes`, or put text in quotes"
            raise MkbError("bad_task", f"there is no size '{name}'{hint}")
        case ast.UnaryOp(ast.USub(), operand):
            return -_number(operand, sizes)
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            with suppress(ArithmeticError):
                return _ARITHMETIC[type(sign)](_number(left, sizes), _number(right, sizes))
        case ast.Call(ast.Name("sqrt"), [square], []):
            with suppress(ArithmeticError, ValueError):
                return math.sqrt(_number(square, sizes))
    cure = "use numbers, `sizes`, +, -, *, / and sqrt(), and do not divide by 0"
    raise MkbError("bad_task", f"cannot work out '{ast.unparse(expression)}'; {cure}")


def _quotient(top: float, bottom: float) -> float:
    """Divides. A quotient of whole numbers is rounded up, as the number of blocks or of strides is."""
    return -(-top // bottom) if isinstance(top, int) and isinstance(bottom, int) else top / bottom


_ARITHMETIC: Mapping[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: add,
    ast.Sub: sub,
    ast.Mult: mul,
    ast.Div: _quotient,
}
