"""The result of one check of the audit."""

from typing import Literal, Self

from mkb.frozen import Frozen


class Probe(Frozen):
    """The outcome of one check.

    `note` says what is wrong and how to mend it, why the probe does not apply, or what the probe had to leave out.
    """

    outcome: Literal["pass", "fail", "n/a"]
    note: str | None = None

    @classmethod
    def of(cls, problem: str | None, caveat: str | None = None) -> Self:
        return cls(outcome="fail", note=problem) if problem else cls(outcome="pass", note=caveat)

    @classmethod
    def not_applicable(cls, reason: str) -> Self:
        return cls(outcome="n/a", note=reason)
