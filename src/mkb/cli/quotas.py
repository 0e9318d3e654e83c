"""Prints what a team has used of its quotas."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mkb.farm.schema import TeamInfo

USE_COLUMNS = ("device s", "model tokens", "USD", "stored GiB")


def use_of(team: "TeamInfo") -> list[str]:
    daily = (_of(spent, getattr(team.quotas, f"daily_{name}")) for name, spent in team.today)
    return [*daily, _of(team.stored_bytes / 2**30, team.quotas.stored_bytes and team.quotas.stored_bytes / 2**30)]


def _of(used: float, limit: float | None) -> str:
    return f"{round(used, 2):,.12g}" + ("" if limit is None else f" of {round(limit, 6):,.12g}")
