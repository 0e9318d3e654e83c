"""Works out which of a team's kernels stands on a task, which kernel needs a recheck, and who holds the record."""

from sqlalchemy import select

from mkb.farm.boards.board import find_board
from mkb.farm.boards.schema import Board
from mkb.farm.boards.scorecard import score
from mkb.farm.boards.tables import BestRow, ResultRow, TeamScoreRow
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.kernels.copies import is_from_library
from mkb.runs.metrics import Outcome

_CLEARLY = 0.95  # Without a baseline there is no interval, so a time beats another only below this share of it.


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


def _merit(result: ResultRow) -> tuple[float, float, int]:
    """Returns a key that sorts correct kernels from slowest to fastest. Of equal results, the earlier is better."""
    return result.speedup or 0, -(result.kernel_us or 0), -result.job


def _choose(tx: Transaction, board: Board, best: BestRow) -> None:
    own = (ResultRow.board == best.board, ResultRow.task == best.task, ResultRow.team_id == best.team_id)
    results = tx.scalars(select(ResultRow).where(*own).order_by(ResultRow.job)).all()
    # A kernel that is right only on some inputs is not right.
    disproved = {result.source for result in results if result.status == "wrong_result"}
    correct = [result for result in results if result.status == "correct" and result.source not in disproved]
    # A kernel gets only one clean recheck, or resubmitting it again and again would find a lucky timing.
    latest = {result.source: result for result in results if result.is_recheck}
    measured = {source for source, recheck in latest.items() if not recheck.noisy}
    claims = [result for result in correct if not result.is_recheck and result.source not in measured]
    proven = [result for result in correct if result is latest.get(result.source)]
    if board.closed:
        claims, proven = [], proven + claims

    standing = max(proven, key=_merit, default=None)
    hopeful = (claim for claim in claims if claim.rechecks_left > 0 and (not standing or _may_replace(claim, standing)))
    challenger = max(hopeful, key=_merit, default=None)
    if not standing or standing.job != best.standing:
        best.library = bool(standing and is_from_library(content.get_kernel(tx, standing.source), best.task))
    best.standing, best.challenger = standing.job if standing else None, challenger.job if challenger else None
    best.compiled |= any(result.status != "compile_error" for result in results)
    best.stale = best.leads = False


def _may_replace(claim: ResultRow, standing: ResultRow) -> bool:
    if claim.source == standing.source:  # The recheck was noisy, so its time may be too short or too long.
        return True
    if claim.low or standing.speedup:
        return (claim.low or 0) > (standing.speedup or 0)
    return (claim.kernel_us or 0) < _CLEARLY * (standing.kernel_us or 0)


def _mark_leaders(tx: Transaction, board: str, task: str) -> None:
    rivals = select(BestRow, ResultRow).join(ResultRow, ResultRow.job == BestRow.standing)
    found = tx.execute(rivals.where(BestRow.board == board, BestRow.task == task)).all()
    record = max((result for _, result in found), key=_merit, default=None)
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
