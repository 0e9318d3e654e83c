"""Reads the search-and-replace edits in a model's reply, and applies them to a kernel's files."""

import difflib
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

_OPENING = r"^[ \t]*<{4,}[ \t]*SEARCH[ \t]*$"
_EDIT = re.compile(
    rf"(?:^[ \t]*```.*\n)?{_OPENING}\n(?P<body>(?:(?!{_OPENING}).*\n)*?)[ \t]*>{{4,}}(?:[ \t]*REPLACE)?[ \t]*(?:```)?$"
    r"(?:\n[ \t]*```[ \t]*$)?",
    re.MULTILINE,
)
_DIVIDER = re.compile(r"^[ \t]*={4,}[ \t]*\n", re.MULTILINE)
_GAP = re.compile(r"\s*(?:// ?)?(?:\.\.\.|…)\s*")
_FILE = re.compile(r"[\w./-]+\.\w+")
_QUOTED = 120


class BadEdit(ValueError):
    """An edit that cannot be applied. The message says why, in words that the model can act on."""


@dataclass(frozen=True)
class Edit:
    search: tuple[str, ...]
    replacement: tuple[str, ...]
    caption: str  # The line before the edit, which may name its file.


def split_at_edits(text: str) -> Iterator[str | Edit]:
    """Yields a reply's edits, and the text around them, in order. Raises BadEdit for an edit that lacks a marker."""
    end, caption = 0, ""
    for match in _EDIT.finditer(text):
        yield (before := _without_markers(text[end : match.start()]))
        caption = next((line for line in reversed(before.split("\n")) if line.strip(" \t`")), caption)
        halves = _DIVIDER.split(match["body"])
        if len(halves) != 2:
            raise BadEdit(f"an edit has {len(halves) - 1} lines of `=======`, and needs exactly one")
        yield Edit(_trimmed(halves[0].split("\n")), tuple(halves[1].split("\n")[:-1]), caption)
        end = match.end()
    yield _without_markers(text[end:])


def has_edits(text: str) -> bool:
    return bool(re.search(_OPENING, text, re.MULTILINE))


def apply(edit: Edit, files: Mapping[str, str]) -> dict[str, str]:
    """Returns the files with an edit made. Raises BadEdit unless the edit matches in exactly one place."""
    head, *rest = parts = [_trimmed(list(run)) for gap, run in itertools.groupby(edit.search, _is_gap) if not gap] or [
        ()
    ]
    if not all(parts) or _is_gap(edit.search[0]) or _is_gap(edit.search[-1]):
        raise BadEdit("its SEARCH must begin and end with lines of the kernel")
    if rest and any(map(_is_gap, edit.replacement)):
        raise BadEdit("its replacement has a `...` line; write out all the new lines, or make two smaller edits")
    named = [name for name in files if any(f"/{word}".endswith(f"/{name}") for word in _FILE.findall(edit.caption))]
    lines = {name: text.split("\n") for name, text in files.items()}
    places = _places(head, {name: lines[name] for name in named}) or _places(head, lines)
    if len(places) > 1:
        where = " and ".join(_place(name, lines[name], start) for name, start, _ in places[:3])
        raise BadEdit(f"it matches {len(places)} places: {where}. Begin it with more lines, so that it matches one")
    if not places:
        return _within_a_line(edit, files, head)
    ((name, start, end),) = places
    shift = _indent(lines[name][start]) - _indent(head[0])
    for part in rest:
        end = _end_of(part, lines[name], end, shift)
    new = edit.replacement
    if new and _indent(new[0]) == _indent(head[0]):  # The replacement lacks whatever indentation the SEARCH lacks.
        new = tuple(" " * shift + line if line else "" for line in new)
    return {**files, name: "\n".join([*lines[name][:start], *new, *lines[name][end:]])}


def _places(wanted: Sequence[str], files: Mapping[str, list[str]]) -> list[tuple[str, int, int]]:
    """Returns the file, start and end of each match. Matches that differ in indentation count if no other does."""
    found = [(name, *span) for name, lines in files.items() for span in _spans(wanted, lines)]
    return [place for place in found if _indent(files[place[0]][place[1]]) == _indent(wanted[0])] or found


def _spans(wanted: Sequence[str], lines: Sequence[str], start: int = 0) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each run of lines that is the wanted one, but for white space and blank lines."""
    words = [line.split() for line in wanted if line.strip()]
    filled = [(number, line.split()) for number, line in enumerate(lines) if number >= start and line.strip()]
    for index, (number, first) in enumerate(filled):
        if first == words[0] and [each for _, each in filled[index : index + len(words)]] == words:
            yield number, filled[index + len(words) - 1][0] + 1


def _end_of(part: Sequence[str], lines: Sequence[str], start: int, shift: int) -> int:
    """Returns the end of the lines that follow a gap. Only its indentation tells one closing brace from another."""
    spans = list(_spans(part, lines, start))
    aligned = [span for span in spans if _indent(lines[span[0]]) == _indent(part[0]) + shift]
    if not aligned and len(spans) != 1:
        raise BadEdit(f"after its `...`, nothing matches the lines from {_quoted(part[0])} on, at that indentation")
    return (aligned or spans)[0][1]


def _within_a_line(edit: Edit, files: Mapping[str, str], head: Sequence[str]) -> dict[str, str]:
    """Makes an edit whose SEARCH begins or ends in the middle of a line."""
    text = "\n".join(edit.search).strip()
    whole_words = re.compile(r"\b" * text[0].isalnum() + re.escape(text) + r"\b" * text[-1].isalnum())
    found = [(name, match) for name, source in files.items() for match in whole_words.finditer(source)]
    if len(found) > 1:
        raise BadEdit(f"it matches a part of a line in {len(found)} places. Quote whole lines")
    if not found:
        raise BadEdit(f"it matches nowhere: {_difference(head, files)}")
    ((name, match),) = found
    return {
        **files,
        name: files[name][: match.start()] + "\n".join(edit.replacement).strip() + files[name][match.end() :],
    }


def _difference(wanted: Sequence[str], files: Mapping[str, str]) -> str:
    """Says where the wanted lines first differ from the most similar lines of the files."""
    wanted = [line for line in wanted if line.strip()]
    lines = [line for text in files.values() for line in text.split("\n") if line.strip()]
    for count in range(len(wanted) - 1, 0, -1):
        if ends := [end for _, end in _spans(wanted[:count], lines) if end < len(lines)]:
            return f"where it has {_quoted(wanted[count])}, the kernel has {_quoted(lines[ends[0]])}"
    nearest = difflib.get_close_matches(wanted[0].strip(), [line.strip() for line in lines], 1)
    return f"the kernel has no line {_quoted(wanted[0])}" + "".join(
        f", and the nearest is {_quoted(n)}" for n in nearest
    )


def _place(name: str, lines: Sequence[str], start: int) -> str:
    before = next((line for line in reversed(lines[:start]) if line.strip()), None)
    return f"{name}:{start + 1}" + (f" (after {_quoted(before)})" if before else "")


def _without_markers(text: str) -> str:
    if has_edits(text):
        raise BadEdit("an edit does not end with a line of `>>>>>>> REPLACE`")
    return text


def _trimmed(lines: list[str]) -> tuple[str, ...]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return tuple(lines[filled[0] : filled[-1] + 1]) if filled else ()


def _is_gap(line: str) -> bool:
    return bool(_GAP.fullmatch(line))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _quoted(line: str) -> str:
    return f"`{line.strip()[:_QUOTED]}`"
