"""Leaderboards, as the API gives them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from mkb.frozen import Frozen
from mkb.judge.evaluation import Conditions
from mkb.runs.metrics import Rates

Measure = Literal["fast_0.5", "fast_1.0", "fast_1.5", "geomean", "limit", "fcr", "csr", "cost"]


class Board(Frozen):
    id: str
    suite: str
    catalog_version: int
    conditions: Conditions
    evaluations: int
    closed: bool = Field(description="It is from another release, so nothing on it can be measured again.")


class Scores(Rates):
    """A contestant's scores. Each share is of all the `tasks`, attempted or not."""

    attempted: int
    timed: int = Field(description="The correct kernels that have a baseline, which the geometric mean is over.")
    fast_p_upper: dict[str, float] = Field(description="The same, going by the upper ends of the intervals.")
    geomean_interval: tuple[float, float] | None
    library: int = Field(description="How many of the kernels are our library's, or copies of them.")
    noisy: int = Field(description="How many were timed while other work disturbed the device.")


class Scorecard(Frozen):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    overall: Scores
    categories: dict[str, Scores]


class Contestant(Frozen):
    """A team, or a model with a solver."""

    rank: int | None = Field(default=None, description="1 more than the number that are clearly better.")
    tied: bool = Field(default=False, description="Its interval overlaps another's.")
    team: str
    solver: str | None = None
    model: str | None = None
    run: str | None = Field(default=None, description="Given if it is your team's.")
    cost_usd: float | None = Field(description="What the farm paid for models. Null where that is not known.")
    scores: Scores = Field(description="Overall, or in the category that was asked for.")
    categories: dict[str, Scores]


class Result(Frozen):
    """One team's kernel for one task."""

    task: str
    category: str
    team: str
    job: str | None = Field(description="Given if it is your team's, or published.")
    at: datetime
    kernel_us: float | None
    speedup: float | None
    speedup_interval: tuple[float, float] | None
    share_of_limit: float | None = Field(
        default=None, description="The least time that the hardware allows, over the kernel's."
    )
    noisy: bool
    rechecked: bool = Field(description="Whether the farm took these figures itself, with a seed of its own.")
    published: bool
    library: bool = Field(default=False, description="It is our library's kernel, or a copy of it.")
    tied: bool = False


class Leaderboard(Frozen):
    board: Board
    by: Measure
    category: str | None
    teams: tuple[Contestant, ...]
    solvers: tuple[Contestant, ...]
    records: tuple[Result, ...] = Field(description="The fastest kernel for each task, then those that tie with it.")
    rechecks: int = Field(description="How many new bests have yet to be measured again.")
