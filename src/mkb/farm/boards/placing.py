"""The place of one evaluation on its leaderboard."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import select

from mkb.farm.boards.tables import BestRow, ResultRow
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import JobRow


@dataclass(frozen=True)
class Placing:
    state: Literal["unscored", "unranked", "challenging", "repeating", "leading", "standing", "beaten"]
    board: str | None = None
    standing: ResultRow | None = None  # The result that stands for the team on the task.
    recheck: str | None = None  # The latest job that measures the kernel again.

    @property
    def settled(self) -> bool:
        return self.state not in ("unscored", "challenging", "repeating")


def placing_of(tx: Transaction, job: JobRow) -> Placing:
    if not (result := tx.get(ResultRow, job.number)):
        return Placing("unranked" if job.scored_at else "unscored")
    best = tx.get_one(BestRow, (result.board, result.task, result.team_id))
    standing, challenger = (
        tx.get(ResultRow, number) if number else None for number in (best.standing, best.challenger)
    )
    recheck = tx.scalar(select(JobRow.id).where(JobRow.recheck_of == job.id).order_by(JobRow.number.desc()).limit(1))
    if best.stale:
        return Placing("unscored", best.board, standing, recheck)
    challenging = challenger and challenger.source == result.source
    if standing and standing.source == result.source:
        if challenging:  # The recheck was noisy, and another will replace it.
            return Placing("repeating", best.board, standing, recheck)
        return Placing("leading" if best.leads else "standing", best.board, standing, recheck)
    return Placing("challenging" if challenging else "beaten", best.board, standing, recheck)
