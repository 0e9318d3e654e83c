"""Leaderboards as one team sees them. Every team sees the figures, but only the ids of jobs that it may read."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnExpressionArgument, Row, Select, case, func, select

from mkb.errors import MkbError, did_you_mean
from mkb.farm.accounts.teams import Caller
from mkb.farm.boards.ranking import ranked
from mkb.farm.boards.schema import Board, Contestant, Leaderboard, Measure, Result, Scorecard
from mkb.farm.boards.scorecard import categories_of, tasks_of
from mkb.farm.boards.tables import BestRow, ResultRow, RunScoreRow, TeamScoreRow
from mkb.farm.queue.jobs import PUBLISHED
from mkb.farm.schema import Name
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import JobRow, TeamRow

_FASTEST_FIRST = (ResultRow.speedup.desc().nulls_last(), ResultRow.kernel_us, ResultRow.job)
# A model's cost of 0 counts as unknown: no model is free, and older rows hold 0 where the price was not known.
_COST = case((RunScoreRow.model.is_(None) | (RunScoreRow.cost_usd > 0), RunScoreRow.cost_usd))


class View(BaseModel):
    model_config = ConfigDict(extra="forbid")

    by: Measure = "fast_1.0"
    category: Name | None = Field(default=None, description="Rank within it alone.")


def read_leaderboard(tx: Transaction, caller: Caller, board: Board, view: View) -> Leaderboard:
    categories = categories_of(board.suite, board.catalog_version)
    if view.category not in (None, *categories):
        hint = did_you_mean(str(view.category), categories) or f"; there are {', '.join(categories)}"
        raise MkbError("bad_option", f"there is no category '{view.category}'{hint}")
    challenged = select(func.count()).where(BestRow.board == board.id, BestRow.challenger.is_not(None))
    return Leaderboard(
        board=board,
        by=view.by,
        category=view.category,
        teams=ranked(list(_teams(tx, board, view)), view.by),
        solvers=ranked(list(_solvers(tx, caller, board, view)), view.by),
        records=tuple(record for record in records(tx, caller, board) if view.category in (None, record.category)),
        rechecks=tx.execute(challenged).scalar_one(),
    )


def records(tx: Transaction, caller: Caller, board: Board) -> list[Result]:
    """Returns each task's fastest kernel and then the kernels that tie with it, in the catalog's order of tasks."""
    order = {task: index for index, task in enumerate(tasks_of(board.suite, board.catalog_version))}
    return sorted(_standing(tx, caller, board, BestRow.leads), key=lambda record: order[record.task])


def task_standings(tx: Transaction, caller: Caller, board: Board, task: str) -> list[Result]:
    """Returns each team's best result on the task, fastest first."""
    return _standing(tx, caller, board, BestRow.task == task)


def task_history(tx: Transaction, caller: Caller, board: Board, task: str, most: int) -> list[Result]:
    """Returns the task's latest rechecks or, on a closed board, its latest timed results. The oldest is first."""
    wanted = (ResultRow.board == board.id, ResultRow.task == task, ResultRow.speedup.is_not(None))
    query = _results().where(*wanted) if board.closed else _results().where(*wanted, ResultRow.is_recheck)
    rows = tx.execute(query.order_by(ResultRow.job.desc()).limit(most)).all()
    return [_result(row, caller, board) for row in reversed(rows)]


def _teams(tx: Transaction, board: Board, view: View) -> Iterator[Contestant]:
    paid = select(RunScoreRow.team_id, func.sum(_COST), func.count() - func.count(_COST))
    paid = paid.where(RunScoreRow.board == board.id, RunScoreRow.model.is_not(None)).group_by(RunScoreRow.team_id)
    costs = {team_id: total for team_id, total, unpriced in tx.execute(paid) if not unpriced}
    teams = select(TeamRow.id, TeamRow.name, TeamScoreRow.scorecard).join(TeamScoreRow)
    for team_id, name, scorecard in tx.execute(teams.where(TeamScoreRow.board == board.id).order_by(TeamRow.name)):
        yield _contestant(scorecard, view, team=name, cost_usd=costs.get(team_id))


def _solvers(tx: Transaction, caller: Caller, board: Board, view: View) -> Iterator[Contestant]:
    """Yields each pair of a solver and a model, with the scores of the pair's best run."""
    place = func.row_number().over(
        partition_by=(RunScoreRow.solver, RunScoreRow.model),
        order_by=(
            RunScoreRow.fast_1.desc(),
            RunScoreRow.fcr.desc(),
            _COST.nulls_last(),
            RunScoreRow.run,
        ),
    )
    runs = select(RunScoreRow.run, place.label("place")).where(RunScoreRow.board == board.id).subquery()
    best = select(RunScoreRow, TeamRow.name, _COST).join(TeamRow).join(runs, runs.c.run == RunScoreRow.run)
    best = best.where(RunScoreRow.board == board.id, runs.c.place == 1).order_by(RunScoreRow.model, RunScoreRow.solver)
    for row, team, cost in tx.execute(best):
        run = row.run if caller.sees(row.team_id) else None
        yield _contestant(row.scorecard, view, team=team, solver=row.solver, model=row.model, run=run, cost_usd=cost)


def _contestant(stored: str, view: View, **fields: Any) -> Contestant:
    scorecard = documents.load(Scorecard, stored)
    scores = scorecard.categories[view.category] if view.category else scorecard.overall
    return Contestant(**fields, scores=scores, categories=scorecard.categories)


def _standing(tx: Transaction, caller: Caller, board: Board, wanted: ColumnExpressionArgument[bool]) -> list[Result]:
    query = _results().add_columns(BestRow.library, BestRow.leads).join(BestRow, BestRow.standing == ResultRow.job)
    rows = tx.execute(query.where(BestRow.board == board.id, wanted).order_by(*_FASTEST_FIRST)).all()
    leaders = Counter(row.task for row in rows if row.leads)
    return [_result(row, caller, board, library=row.library, tied=row.leads and leaders[row.task] > 1) for row in rows]


def _results() -> "Select[*tuple[Any, ...]]":
    query = select(ResultRow.__table__, JobRow.id, JobRow.finished_at, TeamRow.name, PUBLISHED.label("published"))
    return query.join_from(ResultRow, JobRow).join(TeamRow, TeamRow.id == ResultRow.team_id)


def _result(row: "Row[*tuple[Any, ...]]", caller: Caller, board: Board, **marks: bool) -> Result:
    return Result(
        task=row.task,
        category=tasks_of(board.suite, board.catalog_version)[row.task],
        team=row.name,
        job=row.id if row.published or caller.sees(row.team_id) else None,
        at=datetime.fromtimestamp(row.finished_at, UTC),
        kernel_us=row.kernel_us,
        speedup=row.speedup,
        speedup_interval=row.low and (row.low, row.high),
        share_of_limit=row.share_of_limit,
        noisy=row.noisy,
        rechecked=row.is_recheck,
        published=row.published,
        **marks,
    )
