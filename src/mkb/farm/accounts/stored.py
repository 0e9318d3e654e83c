"""Counts the bytes that each team keeps on the farm, and holds the team to its quota.

Content counts once for each team that has sent it or had it built, for as long as the farm stores it. Runs' logs and
ended jobs count too. A team's total is a row that many transactions want, so they count last of all.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import ColumnElement, delete, exists, func, insert, select, update

from mkb.errors import MkbError
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import BlobRow, HoldingRow, JobRow, RunLogRow, SourceRow, StorageRow, TeamRow

_ROWS_BYTES = 2048  # About what a job's other columns and its events take.
_JOB_BYTES = func.length(JobRow.order) + func.coalesce(func.length(JobRow.result), 0) + _ROWS_BYTES


def stored_bytes(tx: Transaction, team_id: int) -> int:
    return tx.scalar(select(StorageRow.bytes).where(StorageRow.team_id == team_id)) or 0


def check_storage(team: TeamRow, used: int, more: int = 0) -> None:
    """Raises MkbError if `more` bytes do not fit the team's quota, or if the quota is used up."""
    if team.stored_bytes is not None and used + max(more, 1) > team.stored_bytes:
        room = f"no room for {_mib(more)} more" if more else "no room left"
        raise MkbError(
            "quota_exceeded",
            f"{team.name} stores {_mib(used)} of its {_mib(team.stored_bytes)}, and has {room}; ask an admin to run "
            f"`mkb admin prune`, or `mkb admin set {team.name} --stored-gib N`",
        )


def hold(tx: Transaction, team_id: int, sizes: Mapping[str, int], *, within_quota: bool = False) -> None:
    """Counts content, given by its hashes, for a team. With `within_quota`, raises MkbError if it does not fit."""

    def unheld() -> dict[str, int]:
        held = set(tx.scalars(select(HoldingRow.hash).where(HoldingRow.team_id == team_id, HoldingRow.hash.in_(sizes))))
        return {name: size for name, size in sizes.items() if name not in held}

    if not (sizes and unheld()):
        return
    used = add(tx, team_id, 0)  # From here on, the team's other transactions wait.
    if new := unheld():
        if within_quota:
            check_storage(tx.get_one(TeamRow, team_id), used, sum(new.values()))
        rows = [{"team_id": team_id, "hash": name, "bytes": size} for name, size in new.items()]
        tx.connection().execute(insert(HoldingRow), rows)
        add(tx, team_id, sum(new.values()))


def add(tx: Transaction, team_id: int, size: int) -> int:
    """Adds to a team's total, and returns the total. Its row stays locked until the transaction ends."""
    adding = update(StorageRow).where(StorageRow.team_id == team_id).values(bytes=StorageRow.bytes + size)
    while (total := tx.connection().scalar(adding.returning(StorageRow.bytes))) is None:
        tx.upsert(StorageRow, {"team_id": team_id})
    return int(total)


def add_ended_jobs(tx: Transaction, numbers: Sequence[int]) -> None:
    """Counts jobs with their results. The scorer calls this, since a device worker may not write a team's total."""
    sizes = select(JobRow.team_id, func.sum(_JOB_BYTES)).where(JobRow.number.in_(numbers)).group_by(JobRow.team_id)
    for team_id, size in tx.execute(sizes.order_by(JobRow.team_id)).all():
        add(tx, team_id, int(size))


def recount(tx: Transaction) -> None:
    """Gives the teams back the bytes of all that has been deleted."""
    tx.execute(select(StorageRow.team_id).order_by(StorageRow.team_id).with_for_update())
    kept = exists().where(BlobRow.hash == HoldingRow.hash) | exists().where(SourceRow.hash == HoldingRow.hash)
    tx.connection().execute(delete(HoldingRow).where(~kept))

    def total(size: ColumnElement[int], *conditions: ColumnElement[bool]) -> ColumnElement[int]:
        return select(func.coalesce(func.sum(size), 0)).where(*conditions).correlate(StorageRow).scalar_subquery()

    of_team = JobRow.team_id == StorageRow.team_id
    content = total(HoldingRow.bytes.expression, HoldingRow.team_id == StorageRow.team_id)
    logs = total(func.length(RunLogRow.entry), RunLogRow.job == JobRow.number, of_team)
    jobs = total(_JOB_BYTES, of_team, JobRow.scored_at.is_not(None))
    tx.connection().execute(update(StorageRow).values(bytes=content + logs + jobs))


def _mib(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >> 17 else f"{size:,} bytes"
