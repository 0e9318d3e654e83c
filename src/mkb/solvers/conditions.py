"""Keeps a run from going on under other conditions than it began with."""

from mkb.errors import MkbError
from mkb.judge.evaluation import Conditions


def check_unchanged(began: Conditions, now: Conditions) -> None:
    changes = [f"{name} {before}, now {after}" for name, before in began if (after := getattr(now, name)) != before]
    if changes:
        raise cannot_go_on("; ".join(changes))


def cannot_go_on(change: str) -> MkbError:
    return MkbError(
        "different_run",
        f"this run began under other conditions ({change}), and results of the two are never mixed; start a new run, "
        "with another --out. There, --model replay:RUN judges the replies in this run's folder again at no cost",
    )
