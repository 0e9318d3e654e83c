"""Reads and rewrites the constants that a kernel declares as tunable."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.kernels.kernel import Kernel
from mkb.kernels.tokens import comments

Value = bool | int
Values = Mapping[str, Value]  # By the tunables' names.

MAX_TUNABLES, MAX_VALUES = 12, 12
EXAMPLE = "constexpr int kRows = 4;  // tune: 2, 4, 6, 8"

_LONGEST_LINE = 400
_MARK = re.compile(r"//\s*tune\s*:", re.IGNORECASE)
_REMARK = re.compile(r"\s\([^()]*\)\s*$")
_DECLARATIONS = (
    re.compile(r"\ufeff?\s*(?:[\w:]+\s+)+(?P<name>\w+)\s*=\s*(?P<literal>[^;,=]+);\s*"),
    re.compile(r"\ufeff?\s*#\s*define\s+(?P<name>\w+)\s+(?P<literal>\S.*)"),
)
_INTEGER = re.compile(r"(?P<digits>-?(?:0|[1-9](?:'?[0-9]){0,18}|0[xX][0-9a-fA-F]{1,16}))(?P<suffix>[uUlL]{0,3})")
_BOOLS = {"false": False, "true": True}


class Tunable(Frozen):
    name: str  # The constant's name. Where several tunables share it, each is `NAME@FILE:LINE`.
    file: str
    line: int
    value: Value  # The value that the source has.
    choices: tuple[Value, ...]  # In ascending order, `value` among them.


def tunables_of(kernel: Kernel) -> tuple[Tunable, ...]:
    """Returns a kernel's tunables. Raises MkbError, with the file and the line, for a bad declaration."""
    every = (each for file, source in kernel.files.items() for each in _declared(file, source))
    found = list(islice(every, MAX_TUNABLES + 1))
    if len(found) > MAX_TUNABLES:
        problem = f"a kernel may have {MAX_TUNABLES} tunables, and this is one more; keep those that matter most"
        raise _bad(found[-1].file, found[-1].line, problem)
    uses = Counter(each.name for each in found)
    return tuple(
        each.model_copy(update={"name": f"{each.name}@{each.file}:{each.line}"}) if uses[each.name] > 1 else each
        for each in found
    )


def with_values(kernel: Kernel, values: Values) -> Kernel:
    """Returns the kernel with these values written into its source, and nothing else changed."""
    tunables, files = {each.name: each for each in tunables_of(kernel)}, dict(kernel.files)
    for name, value in values.items():
        tunable = tunables[name]
        if value != tunable.value:
            lines = files[tunable.file].split("\n")
            lines[tunable.line - 1] = _rewritten(lines[tunable.line - 1], value)
            files[tunable.file] = "\n".join(lines)
    return Kernel(files=files)


def spelled(values: Values) -> str:
    """Returns values as people read them: `kRows = 6, kPrefetch = true`."""
    return ", ".join(f"{name} = {as_literal(value)}" for name, value in values.items())


def as_literal(value: Value) -> str:
    return str(value).lower()


def _declared(file: str, source: str) -> Iterator[Tunable]:
    for start, comment in comments(source):
        if mark := _MARK.match(comment):
            code = source[source.rfind("\n", 0, start) + 1 : start]
            yield _tunable(file, source.count("\n", 0, start) + 1, code, comment[mark.end() :])


def _tunable(file: str, line: int, code: str, listed: str) -> Tunable:
    if not (declaration := _declaration(code)):
        raise _bad(file, line, f"`// tune:` must follow one constant's declaration, on its line, as in `{EXAMPLE}`")
    name, literal = declaration["name"], declaration["literal"].strip()
    if (value := _value(literal)) is None:
        cure = "write a whole number, true or false, and compute other constants from it"
        raise _bad(file, line, f"{name} cannot be tuned from `{literal[:40]}`; {cure}")

    choices = set()
    for word in map(str.strip, _REMARK.sub("", listed).split(",")):
        if (choice := _value(word)) is None or type(choice) is not type(value):
            kind = "true and false" if isinstance(value, bool) else "whole numbers"
            problem = f"`{word[:40]}` is not a value for {name}" if word else f"a value for {name} is missing"
            raise _bad(file, line, f"{problem}; after `// tune:`, list {kind} with commas between them")
        choices.add(choice)
    if len(choices) > MAX_VALUES:
        raise _bad(file, line, f"{name} has {len(choices)} values, and the limit is {MAX_VALUES}; list fewer")
    return Tunable(name=name, file=file, line=line, value=value, choices=tuple(sorted({value, *choices})))


def _declaration(code: str) -> re.Match[str] | None:
    matches = (pattern.fullmatch(code) for pattern in _DECLARATIONS if len(code) <= _LONGEST_LINE)
    return next(filter(None, matches), None)


def _value(literal: str) -> Value | None:
    integer = _INTEGER.fullmatch(literal)
    return int(integer["digits"].replace("'", ""), 0) if integer else _BOOLS.get(literal)


def _rewritten(line: str, value: Value) -> str:
    declaration = _declaration(line.partition("//")[0])
    assert declaration
    start, old = declaration.start("literal"), declaration["literal"].strip()
    integer = _INTEGER.fullmatch(old)  # Its suffix gives a macro, or an `auto`, its type.
    return line[:start] + as_literal(value) + (integer["suffix"] if integer else "") + line[start + len(old) :]


def _bad(file: str, line: int, problem: str) -> MkbError:
    return MkbError("bad_tunable", f"{file}:{line}: {problem}")
