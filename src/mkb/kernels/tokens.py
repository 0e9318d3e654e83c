"""Splits C++ source into tokens."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple, cast

TokenKind = Literal["comment", "directive", "string", "number", "name", "symbol"]

# A comment or a string that is never closed runs to the end, so that no input takes more than one pass.
_TOKEN = re.compile(
    r"""
      (?P<comment> //(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z) )
    | (?P<directive> \#[ \t]*(?: include[ \t]*(?:<[^>\n]*>?|"[^"\n]*"?) | pragma\b(?:(?!//|/\*|")[^\n])* ) )
    | (?P<string> (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)
                | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'? )
    | (?P<number> \.?\d(?:[eEpP][+-]|'\w|[\w.])* )
    | (?P<name> \w+ )
    | (?P<symbol> \S )
    """,
    re.DOTALL | re.VERBOSE,
)


class Token(NamedTuple):
    kind: TokenKind  # Of the directives, only #include and #pragma are tokens, as the rest of their line is not C++.
    text: str


def tokenize(source: str) -> Iterator[Token]:
    """Yields the tokens of a source, without its comments."""
    matches = (match for match in _TOKEN.finditer(source) if match.lastgroup != "comment")
    return (Token(cast(TokenKind, match.lastgroup), match[0]) for match in matches)


def comments(source: str) -> Iterator[tuple[int, str]]:
    """Yields each comment of a source, after its offset."""
    return ((match.start(), match[0]) for match in _TOKEN.finditer(source) if match.lastgroup == "comment")


def without(source: str, *kinds: TokenKind) -> str:
    """Returns the source with tokens of the given kinds blanked out. Every line keeps its number."""
    return _TOKEN.sub(
        lambda match: "\n" * match[0].count("\n") or " " if match.lastgroup in kinds else match[0], source
    )
