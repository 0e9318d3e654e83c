"""The part of MNN that a model may be shown: the headers that a kernel may include, and which functions it can link.

Every line of MNN's C++ in a prompt comes through here, from the copy of the headers that engines/mnn/headers.py makes.
The copy holds no operator.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from mkb.engines.mnn.exports import linkable
from mkb.engines.mnn.headers import INCLUDE_FOLDERS, framework_headers
from mkb.solvers.mnn_form.interface import Member, members_of
from mkb.solvers.mnn_form.preprocessing import preprocess
from mkb.system.text import decode

# For each header, patterns of qualified names, without the leading "MNN::". A pattern that starts with "!" excludes.
HeaderSelection = Mapping[str, Sequence[str]]

_MOST_NAMES = 60


@dataclass(frozen=True)
class Framework:
    headers: Mapping[str, str]  # Preprocessed, by their paths in the tree.
    linkable: frozenset[str]

    def members(self, header: str) -> tuple[Member, ...]:
        return members_of(self.headers[header])

    def outline(self, selection: HeaderSelection) -> str:
        """Returns the selected declarations as C++, without the functions that a kernel could not link to."""
        return "\n".join(line for header in selection for line in self._outline(header, selection[header]))

    def symbols(self, selection: HeaderSelection, *, hidden: bool) -> list[str]:
        """Returns the names of the selected headers' functions that `outline` leaves out, by class or header.

        `hidden` chooses between the functions that a kernel cannot link to and the functions that it can.
        """
        groups: dict[str, dict[str, None]] = {}
        for header, patterns in selection.items():
            if header.startswith("schema/"):  # The schema's functions are all inline.
                continue
            classes = {member.qualified for member in self.members(header) if member.kind == "class"}
            for member in self.members(header):
                left_out = member.kind == "symbol" and (hidden or not _is_selected(member, patterns))
                if left_out and not _is_special(member) and member.is_hidden(self.linkable) == hidden:
                    owner = "::".join(member.scope)
                    group = owner.removeprefix("MNN::") if owner in classes else as_included(header)
                    groups.setdefault(group, {})[member.name] = None
        return [f"{group}: {_some(list(names))}" for group, names in groups.items()]

    def _outline(self, header: str, patterns: Sequence[str]) -> Iterator[str]:
        members = self.members(header)
        classes = {member.qualified: member for member in members if member.kind == "class"}
        scopes: dict[str, list[Member]] = {}
        for member in members:
            shown = member.kind not in ("class", "enumerator") and not member.is_hidden(self.linkable)
            if shown and _is_selected(member, patterns):
                scopes.setdefault("::".join(member.scope), []).append(member)
        if scopes:
            yield f'// "{as_included(header)}"'
        for scope, inside in scopes.items():
            lines = dict.fromkeys(member.text + ("" if member.kind == "macro" else ";") for member in inside)
            if scope:
                owner = classes.get(scope)
                yield (_heading(owner) if owner else f"namespace {scope}") + " {"
            yield from (f"  {line}" if scope else line for line in lines)
            if scope:
                yield "};" if scope in classes else "}"


def stock_framework(platform: str) -> Framework:
    """Returns MNN's headers and linkable functions. Raises MkbError, with the cure, without the right MNN tree."""
    return Framework(_read(framework_headers()), linkable(platform))


def as_included(header: str) -> str:
    """Returns the usual name of a header of MNN's tree in an #include."""
    folders = (folder for folder in INCLUDE_FOLDERS if header.startswith(f"{folder}/"))
    return header.removeprefix(f"{next(folders, '')}/")


@cache
def _read(folder: Path) -> dict[str, str]:
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.h*"))}
    return {
        name: preprocess(decode(path.read_bytes())) for name, path in paths.items() if not name.startswith("3rd_party/")
    }


def _is_selected(member: Member, patterns: Iterable[str]) -> bool:
    name = member.qualified.removeprefix("MNN::")
    matching = [pattern for pattern in patterns if fnmatchcase(name, pattern.removeprefix("!"))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def _is_special(function: Member) -> bool:
    return function.name.startswith(("~", "operator")) or function.name in function.scope


def _heading(class_: Member) -> str:
    keyword, bases = class_.text.partition(" ")[0], class_.text.replace("::", "").partition(":")[2]
    return f"{keyword} {class_.qualified}" + (f" :{bases}" if bases else "")


def _some(names: Sequence[str]) -> str:
    rest = [f"and {len(names) - _MOST_NAMES} more"] if len(names) > _MOST_NAMES else []
    return ", ".join(itertools.chain(names[:_MOST_NAMES], rest))
