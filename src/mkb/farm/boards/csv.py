"""A leaderboard's tables for a spreadsheet. Each row carries its conditions."""

from typing import Literal

from mkb.farm.boards.schema import Contestant, Leaderboard, Result, Scores
from mkb.reports.csv import as_csv
from mkb.runs.metrics import THRESHOLDS

Sheet = Literal["teams", "solvers", "records"]

_WHO = {"teams": ("team",), "solvers": ("model", "solver", "team")}
_SCORES = ("tasks", "attempted", "timed", "csr", "fcr", *(f"fast_{p}" for p in THRESHOLDS))
_MEAN = ("geomean_speedup", "geomean_low", "geomean_high")
_RECORD = ("task", "category", "team", "tied", "speedup", "speedup_low", "speedup_high", "kernel_us", "at", "job")


def render_csv(leaderboard: Leaderboard, sheet: Sheet) -> str:
    board = leaderboard.board
    setting = {"catalog_version": board.catalog_version, **board.conditions.model_dump(), "suite": board.suite}
    if sheet == "records":
        columns = [*_RECORD, "library", "noisy", "rechecked", "published"]
        rows = list(map(_record, leaderboard.records))
    else:
        columns = ["rank", "tied", *_WHO[sheet], "category", *_SCORES, *_MEAN, "cost_usd", "library", "noisy"]
        rows = [row for each in getattr(leaderboard, sheet) for row in _contestant(each, leaderboard.category)]
    return as_csv([*columns, *setting, "share_of_limit"], (row | setting for row in rows))


def _contestant(contestant: Contestant, category: str | None) -> list[dict[str, object]]:
    """Returns the contestant's ranked row and, if the ranking is overall, a row for each category."""
    who = contestant.model_dump(include={"team", "model", "solver"})
    placing = contestant.model_dump(include={"rank", "tied", "cost_usd"})
    parts = {} if category else contestant.categories
    first = who | placing | _scores(category or "overall", contestant.scores)
    return [first, *(who | _scores(name, scores) for name, scores in parts.items())]


def _scores(category: str, scores: Scores) -> dict[str, object]:
    low, high = scores.geomean_interval or (None, None)
    shares = {f"fast_{p}": share for p, share in scores.fast_p.items()}
    return dict(scores) | shares | {"category": category, "geomean_low": low, "geomean_high": high}


def _record(record: Result) -> dict[str, object]:
    low, high = record.speedup_interval or (None, None)
    return dict(record) | {"speedup_low": low, "speedup_high": high, "at": f"{record.at:%FT%TZ}"}
