"""Enters ended evaluations on their leaderboards."""

from collections.abc import Sequence
from functools import cache, partial

from pydantic import ValidationError
from sqlalchemy import insert, select

from mkb.farm.boards.board import board_for, is_adapted
from mkb.farm.boards.scorecard import suite_holding
from mkb.farm.boards.tables import RECHECK_TRIES, BestRow, BoardRow, ResultRow
from mkb.farm.storage import content, documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import JobRow
from mkb.judge.evaluation import Evaluation
from mkb.system.logs import surviving


def enter_evaluations(tx: Transaction, jobs: Sequence[JobRow]) -> None:
    """Stores the evaluations' figures, and marks the standings that they may change as stale."""
    boards = cache(partial(board_for, tx))
    results: list[dict[str, object]] = []
    touched: set[tuple[str, str, int]] = set()
    for job in jobs:
        evaluation = _read(job)
        original = _settle_original(tx, job, noisy=bool(evaluation and evaluation.noisy)) if job.recheck_of else None
        if original:
            touched.add((original.board, original.task, original.team_id))
        if not evaluation or not (suite := suite_holding(job.task, evaluation.catalog_version)):
            continue
        # The form is checked first, so that the sources of most jobs are not read.
        if evaluation.conditions.form == "mnn" and is_adapted(content.get_kernel(tx, job.source), evaluation):
            continue
        if board := boards(suite, evaluation.catalog_version, evaluation.conditions):
            board.evaluations += 1
            results.append(
                _result(job, evaluation, board, original if original and original.board == board.id else None)
            )
            touched.add((board.id, str(job.task), job.team_id))
    if results:
        tx.connection().execute(insert(ResultRow), results)
    if touched:
        keys = (dict(zip(("board", "task", "team_id"), key, strict=True)) for key in sorted(touched))
        tx.upsert(BestRow, *(key | {"stale": True, "look_at": 0} for key in keys), update=("stale", "look_at"))


def _read(job: JobRow) -> Evaluation | None:
    with surviving(ValidationError):  # Otherwise one damaged row would stop every board.
        return documents.load(Evaluation, job.result) if job.result else None
    return None


def _settle_original(tx: Transaction, recheck: JobRow, *, noisy: bool) -> ResultRow | None:
    """Returns the result that a recheck measured again, after lowering the number of rechecks that it has left.

    Only a fault of the farm's earns more rechecks. Noise earns at most one more, since some devices are never quiet.
    """
    original = tx.scalar(select(ResultRow).join(JobRow).where(JobRow.id == recheck.recheck_of))
    if original:
        original.rechecks_left = min(
            original.rechecks_left - 1, RECHECK_TRIES if recheck.state == "failed" else int(noisy)
        )
    return original


def _result(job: JobRow, evaluation: Evaluation, board: BoardRow, original: ResultRow | None) -> dict[str, object]:
    """Returns the row of an evaluation, which is a recheck if it has an `original`."""
    low, high = evaluation.speedup_interval or (None, None)
    return {
        "job": job.number,
        "board": board.id,
        "team_id": job.team_id,
        "task": job.task,
        "source": job.source,
        "status": evaluation.status,
        "kernel_us": evaluation.kernel_us,
        "speedup": evaluation.speedup,
        "low": low,
        "high": high,
        "share_of_limit": evaluation.share_of_limit,
        "noisy": bool(evaluation.noisy),
        "is_recheck": bool(original),
        "rechecks_left": 0 if original else RECHECK_TRIES,
        "decision": "due" if original and not original.rechecks_left else None,
    }
