"""Holds a team to its daily quotas on models, however many of its requests are under way.

A reply's cost is known only afterwards. So each request first reserves the most that it can cost, and no request
starts while the spending and the reservations together reach a quota. A team then goes over by one reply at most.
"""

from sqlalchemy import delete, func, select

from mkb.errors import MkbError
from mkb.farm.accounts import teams
from mkb.farm.storage import counters
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import ReservationRow, TeamRow, WorkerRow
from mkb.runs.records import Reply


def reserve(tx: Transaction, wanted: ReservationRow) -> bool:
    """Makes the reservation and returns True, or returns False if the team's other requests must end first.

    Raises MkbError if a quota is spent. Repeating the call, as after a lost commit, reserves nothing more.
    """
    team = _locked_team(tx, wanted.team_id)
    if tx.get(ReservationRow, wanted.id):
        return True
    if reason := teams.out_of_model_budget(tx, team):
        raise MkbError("quota_exceeded", reason)
    reserved = select(func.sum(ReservationRow.tokens), func.sum(ReservationRow.usd))
    online = select(WorkerRow.id).where(WorkerRow.online_until > tx.now)  # A dead worker's replies will never come.
    tokens, usd = tx.execute(reserved.where(ReservationRow.team_id == team.id, ReservationRow.worker.in_(online))).one()
    if teams.out_of_model_budget(tx, team, tokens=int(tokens or 0), usd=usd or 0):
        return False
    tx.merge(wanted)
    return True


def settle(tx: Transaction, reservation: ReservationRow, reply: Reply | None) -> None:
    """Ends a reservation, and charges the team for the reply, if one came. Repeating the call charges nothing more."""
    _locked_team(tx, reservation.team_id)  # So that `reserve` sees either the reservation or the charge.
    if tx.connection().execute(delete(ReservationRow).where(ReservationRow.id == reservation.id)).rowcount and reply:
        tokens = reply.prompt_tokens + reply.completion_tokens
        teams.charge(tx, reservation.team_id, tokens=tokens, usd=reply.cost_usd or 0)
        counters.count(tx, "model_tokens", reply.model, tokens)
        if reply.cost_usd:
            counters.count(tx, "model_usd", reply.model, reply.cost_usd)


def drop_earlier(tx: Transaction, worker: str, started_at: float) -> None:
    """Drops what an earlier process left under this worker's id, which a container repeats."""
    tx.execute(delete(ReservationRow).where(ReservationRow.worker == worker, ReservationRow.started_at != started_at))


def _locked_team(tx: Transaction, team_id: int) -> TeamRow:
    return tx.scalars(select(TeamRow).where(TeamRow.id == team_id).with_for_update(key_share=True)).one()
