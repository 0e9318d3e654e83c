"""Fills in the templates, and keeps a user's text from becoming code in them."""

import re
import textwrap
from collections.abc import Collection, Iterable
from functools import cache
from itertools import chain, count
from pathlib import Path

import jinja2


def render(template: str, **facts: object) -> str:
    return _templates().get_template(f"{template}.j2").render(facts)


def identifiers(names: Iterable[str], reserved: Collection[str] = ()) -> list[str]:
    """Returns a distinct identifier for each name, valid in Python and in C++."""
    chosen: list[str] = []
    for name in names:
        word = "_".join(re.findall("[a-z0-9]+", name[-40:].lower()))
        word = word if word[:1].isalpha() else f"tensor_{word}"
        choices = chain([word], (f"{word}_{number}" for number in count(2)))
        chosen.append(next(each for each in choices if each not in reserved and each not in chosen))
    return chosen


def comment(text: str, mark: str) -> str:
    """Returns text as wrapped comment lines of printable ASCII.

    Backslashes are replaced, since in C++ a backslash would continue the comment on the next line.
    """
    lines = (re.sub(r"[^ -~]|\\", "?", line) for line in text.split("\n"))
    wrapped = (textwrap.wrap(line, 112, subsequent_indent=" " * 8 * line.startswith(" ")) or [""] for line in lines)
    return "\n".join(f"{mark} {part}".rstrip() for parts in wrapped for part in parts)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = comment
    return environment
