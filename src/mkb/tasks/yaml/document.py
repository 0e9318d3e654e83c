"""Reads YAML as people save it, and remembers the line of every value for error messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from mkb.errors import MkbError
from mkb.system.text import decode

MAX_BYTES = 1 << 20
_MAX_VALUES = 200_000  # Aliases can make a small file hold billions.
_MAX_TEXT = 2 * MAX_BYTES  # Aliases can also put gigabytes of text in a few values.
_MAX_DEPTH = 32

Where = tuple[str | int, ...]


@dataclass(frozen=True)
class YamlFile:
    """A parsed YAML file, with the line of each value.

    Every scalar in `data` is text, or None where it is blank. The schema decides what a scalar means, since YAML's own
    guesses make text of `1e-5` and a boolean of `no`.
    """

    path: Path
    data: object
    lines: dict[Where, int]

    def error(self, where: Where, message: str) -> MkbError:
        """Returns an error at the value that `where` leads to, or else at the nearest enclosing value."""
        line = next(self.lines[where[:length]] for length in range(len(where), -1, -1) if where[:length] in self.lines)
        return _error(self.path, line, message)

    @contextmanager
    def at(self, where: Where) -> Iterator[None]:
        """Adds a place in the file to the errors that a `with` block raises."""
        try:
            yield
        except MkbError as error:
            raise self.error(where, error.message) from None


def read_yaml(path: Path) -> YamlFile:
    text = _read(path)
    _check_syntax(path, text)
    lines: dict[Where, int] = {(): 1}
    letters = 0

    def scalar(node: yaml.Node, line: int) -> str:
        nonlocal letters
        if not isinstance(node, yaml.ScalarNode):
            raise _error(path, line, "a list or a mapping stands where a field's name belongs; write `name: value`")
        letters += len(node.value)
        if letters > _MAX_TEXT:
            raise _error(path, line, f"its aliases repeat over {_MAX_TEXT:,} characters; use fewer, or shorter text")
        return str(node.value)

    def convert(node: yaml.Node, where: Where) -> object:
        line = node.start_mark.line + 1
        lines.setdefault(where, line)
        if len(lines) > _MAX_VALUES or len(where) > _MAX_DEPTH:
            raise _error(path, line, f"the file holds over {_MAX_VALUES:,} values, or an alias that holds itself")
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, (*where, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            mapping: dict[str, object] = {}
            for key, value in node.value:
                line = key.start_mark.line + 1
                name = scalar(key, line)
                if name in mapping:
                    raise _error(path, line, f"'{name}' is given twice; remove one")
                lines[*where, name] = line
                mapping[name] = convert(value, (*where, name))
            merged = mapping.pop("<<", {})
            if not isinstance(merged, dict):
                raise _error(path, lines[*where, "<<"], "'<<' takes one mapping")
            return merged | mapping
        return (
            None
            if isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")
            else scalar(node, line)
        )

    try:
        root = yaml.compose(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    return YamlFile(path, root and convert(root, ()), lines)


_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def _check_syntax(path: Path, text: str) -> None:
    """Checks the syntax and the depth by streaming the file, since composing a very deep file overflows the C stack."""
    depth = 0
    try:
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH and event.start_mark:
                raise _error(path, event.start_mark.line + 1, f"values are nested over {_MAX_DEPTH} deep")
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except yaml.YAMLError:
        raise _error(path, 1, "this is not a text file; save it as UTF-8") from None


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> MkbError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    content = "".join(text.splitlines()[line - 1 : line])
    if content.startswith("```"):
        return _error(path, line, "the ``` lines of a Markdown page are no part of a task file; remove them")
    if "\t" in content:
        return _error(path, line, "YAML allows no tab here; indent with spaces")
    begun = f" ({error.context} that begins on line {error.context_mark.line + 1})" if error.context_mark else ""
    return _error(path, line, f"{error.problem}{begun}; check the indentation, brackets and quotes")


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _error(
                path, 1, f"a task file may have at most {MAX_BYTES:,} bytes; keep large constants in an .onnx file"
            )
        data = path.read_bytes()
    except OSError as error:
        raise MkbError("bad_task", f"cannot read {path}: {error.strerror}") from None
    # Web pages and old editors leave these characters behind.
    return decode(data).replace("\N{NO-BREAK SPACE}", " ").replace("\N{MINUS SIGN}", "-").rstrip("\x1a")


def _error(path: Path, line: int, message: str) -> MkbError:
    return MkbError("bad_task", f"{path}:{line}: {message}")
