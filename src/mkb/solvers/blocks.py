"""The fenced blocks of a model's reply, however carelessly they are marked."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

ELISION = re.compile(r"[{;]\s*(?:/[/*] *)?\.\.\.")

_FENCE = re.compile(r"[ \t]*(?:[-*] |\d+\. )?(?P<marks>`{3,}|~{3,})[ \t]*\{?\.?(?P<label>[\w+#-]*)[^`]*$")
_GLUED_FENCE = re.compile(r"(?P<marks>`{3,})(?P<label>[\w+]*)[ \t]*$")  # At the end of a line of prose.
_CPP_LABELS = {"", "c", "c++", "cc", "cpp", "cxx", "h", "hpp"}
_LONGEST_CAPTION = 300


@dataclass(frozen=True)
class Block:
    label: str
    text: str
    closed: bool
    info: str  # The line that opens the block.
    caption: str  # The last line of prose between the previous block and this block.


def fenced_blocks(text: str) -> Iterator[Block]:
    opening: re.Match[str] | None = None
    body: list[str] = []
    caption = ""
    for line in text.split("\n"):
        fence = _FENCE.match(line) or (None if opening else _GLUED_FENCE.search(line[-40:]))
        if opening and not (fence and fence["label"].lower() in _CPP_LABELS - {""}):
            # The closing marks may follow the last line of code, or be followed by prose.
            marks = opening["marks"]
            closed = line.lstrip().startswith(marks) or (marks[0] == "`" and line.rstrip().endswith(marks))
            body.append(line.partition(marks)[0] if closed else line)
            if closed:
                yield _block(opening, body, caption, closed=True)
                opening, caption = None, ""
        elif fence:  # A fence may also open inside a block that was left open, or that wraps the whole reply.
            if opening:
                yield _block(opening, body, caption, closed=False)
                caption = body[-1] if body else ""
            opening, body = fence, []
        elif line.strip():
            caption = line
    if opening:
        yield _block(opening, body, caption, closed=False)


def is_cpp(block: Block) -> bool:
    return block.closed and block.label in _CPP_LABELS and bool(re.search("[;{]|#include", block.text))


def _block(opening: re.Match[str], body: list[str], caption: str, *, closed: bool) -> Block:
    text = textwrap.dedent("\n".join(body)).strip() + "\n"
    return Block(opening["label"].lower(), text, closed, opening.string[:_LONGEST_CAPTION], caption[:_LONGEST_CAPTION])
