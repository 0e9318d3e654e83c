"""Works out which of a team's kernels stands on a task, which kernel needs a recheck, and who holds the record."""

from functools import partial

from sqlalchemy import select

from mkb.farm.boards.board import find_board
from mkb.farm.boards.schema import Board
from mkb.farm.boards.scorecard import score
from mkb.farm.boards.succession import Succession, merit
from mkb.farm.boards.tables import BestRow, ResultRow, TeamScoreRow
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.kernels.copies import is_from_library
from mkb.kernels.fingerprint import fingerprint
from mkb.runs.metrics import Outcome


def settle(tx: Transaction, most: int) -> None:
    """Updates up to `most` stale standings, with their tasks' leaders and teams' scores."""
    stale = tx.scalars(select(BestRow).where(BestRow.stale).order_by(BestRow.board, BestRow.task).limit(most)).all()
    boards = {name: find_board(tx, name) for name in {best.board for best in stale}}
    with tx.no_autoflush:
        for best in stale:
            _choose(tx, boards[best.board], best)
    for name, task in {(best.board, best.task) for best in stale}:
        _mark_leaders(tx, name, task)
    for name, team_id in {(best.board, best.team_id) for best in stale}:
        _score_team(tx, boards[name], team_id)


def _choose(tx: Transaction, board: Board, best: BestRow) -> None:
    own = (ResultRow.board == best.board, ResultRow.task == best.task, ResultRow.team_id == best.team_id)
    results = tx.scalars(select(ResultRow).where(*own).order_by(ResultRow.job)).all()
    standing, challenger = Succession(results, partial(_code_of, tx)).settle(closed=board.closed)
    if not standing or standing.job != best.standing:
        best.library = bool(standing and is_from_library(content.get_kernel(tx, standing.source), best.task))
    best.standing, best.challenger = standing.job if standing else None, challenger.job if challenger else None
    best.compiled |= any(result.status != "compile_error" for result in results)
    best.stale = best.leads = False


def _code_of(tx: Transaction, result: ResultRow) -> str:
    result.code = result.code or fingerprint(content.get_kernel(tx, result.source))
    return result.code


def _mark_leaders(tx: Transaction, board: str, task: str) -> None:
    rivals = select(BestRow, ResultRow).join(ResultRow, ResultRow.job == BestRow.standing)
    found = tx.execute(rivals.where(BestRow.board == board, BestRow.task == task)).all()
    record = max((result for _, result in found), key=merit, default=None)
    for best, result in found:
        best.leads = result is record or bool(record and record.low and result.high and result.high >= record.low)


def _score_team(tx: Transaction, board: Board, team_id: int) -> None:
    figures = (ResultRow.speedup, ResultRow.low, ResultRow.high, ResultRow.noisy, ResultRow.share_of_limit)
    query = select(BestRow.task, BestRow.compiled, BestRow.standing, BestRow.library, *figures)
    query = query.outerjoin(ResultRow, ResultRow.job == BestRow.standing)
    rows = tx.execute(query.where(BestRow.board == board.id, BestRow.team_id == team_id))
    outcomes = {
        task: Outcome(
            compiled, bool(standing), speedup, (low, high) if low and high else None, library, bool(noisy), share
        )
        for task, compiled, standing, library, speedup, low, high, noisy, share in rows
    }
    scorecard = documents.dump(score(board.suite, board.catalog_version, outcomes))
    tx.upsert(TeamScoreRow, {"board": board.id, "team_id": team_id, "scorecard": scorecard})
