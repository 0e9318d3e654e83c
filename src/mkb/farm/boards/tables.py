"""The leaderboards' tables. With them, showing a board reads a row for each contestant, not each evaluation."""

from typing import Literal

from sqlalchemy import ForeignKey, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from mkb.farm.storage.tables import Row, part_of, partial_index
from mkb.judge.evaluation import Status

RECHECK_TRIES = 3

# What a recheck did: it is yet to be weighed, it showed a clear gain, it showed none, or it gave the code's figure.
Decision = Literal["due", "confirms", "misses", "stands"]


class BoardRow(Row):
    __tablename__ = "boards"

    id: Mapped[str] = mapped_column(primary_key=True)
    suite: Mapped[str] = mapped_column(server_default="operators")
    catalog_version: Mapped[int]
    conditions: Mapped[str]  # As JSON.
    evaluations: Mapped[int] = mapped_column(default=0)


class ResultRow(Row):
    """The figures of one evaluation."""

    __tablename__ = "results"
    __table_args__ = (
        Index("results_of_a_team", "board", "task", "team_id"),
        Index("results_of_a_task", "board", "task", "job"),
    )

    job: Mapped[int] = part_of("jobs.number", primary_key=True)
    board: Mapped[str] = part_of("boards.id")
    team_id: Mapped[int] = part_of("teams.id")
    task: Mapped[str]
    source: Mapped[str]
    status: Mapped[Status]
    kernel_us: Mapped[float | None]
    speedup: Mapped[float | None]
    low: Mapped[float | None]
    high: Mapped[float | None]
    share_of_limit: Mapped[float | None]
    noisy: Mapped[bool]
    is_recheck: Mapped[bool]
    rechecks_left: Mapped[int]  # How many more times the farm may try to measure the kernel again.
    decision: Mapped[Decision | None] = mapped_column(Text)  # None for a recheck that noise will have repeated.
    code: Mapped[str | None]  # The kernel's fingerprint, once it has been needed.


class BestRow(Row):
    """A team's standing on one task."""

    __tablename__ = "bests"
    __table_args__ = (
        Index("bests_of_a_team", "board", "team_id"),
        partial_index("bests_that_lead", "board", where="leads"),
        partial_index("bests_to_settle", "board", "task", where="stale"),
        partial_index("bests_challenged", "challenger", where="challenger IS NOT NULL"),
        Index("bests_by_standing", "standing"),
    )

    board: Mapped[str] = part_of("boards.id", primary_key=True)
    task: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = part_of("teams.id", primary_key=True)
    stale: Mapped[bool]  # There are results that the other columns do not yet reflect.
    compiled: Mapped[bool] = mapped_column(default=False)

    standing: Mapped[int | None] = mapped_column(ForeignKey("results.job"))
    library: Mapped[bool] = mapped_column(default=False)
    leads: Mapped[bool] = mapped_column(default=False)  # The standing is the task's record, or ties with it.

    challenger: Mapped[int | None] = mapped_column(ForeignKey("results.job"))
    look_at: Mapped[float] = mapped_column(default=0)  # When to see next whether the challenger needs a recheck.


class TeamScoreRow(Row):
    __tablename__ = "team_scores"

    board: Mapped[str] = part_of("boards.id", primary_key=True)
    team_id: Mapped[int] = part_of("teams.id", primary_key=True)
    scorecard: Mapped[str]


class RunScoreRow(Row):
    """A run's scores on a board. The row outlives the run, which may be pruned."""

    __tablename__ = "run_scores"

    board: Mapped[str] = part_of("boards.id", primary_key=True)
    run: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = part_of("teams.id")
    solver: Mapped[str]
    model: Mapped[str | None]
    cost_usd: Mapped[float | None]
    scorecard: Mapped[str]
    # Copied from the scorecard, so that a query can choose the best run.
    fast_1: Mapped[float]
    fcr: Mapped[float]
