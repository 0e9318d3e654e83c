"""The errors that leave a kernel unjudged. What a kernel itself does wrong is a verdict, never an exception."""

import difflib
from collections.abc import Callable, Iterable

# The checks of `mkb doctor`, by name. Each check uses the part that it tests, and returns a description or raises
# MkbError.
Checks = dict[str, Callable[[], str]]


class MkbError(Exception):
    """A problem that the user has to put right. The message says how, and `code` is a stable name for its kind."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class Fault(MkbError):
    """A failure of the machine or of a service, which may pass if tried again."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Returns a clause that suggests the names in `known` nearest to `word`, or "" if no name is near."""
    by_lower = {name.lower(): name for name in known}
    typed = word.lower()
    near = difflib.get_close_matches(typed, by_lower) + [name for name in by_lower if typed and typed in name]
    names = [by_lower[name] for name in dict.fromkeys(near)][:5]
    return f"; did you mean {', '.join(names)}?" if names else ""
