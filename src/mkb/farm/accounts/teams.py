"""Teams, their tokens and their quotas."""

import secrets
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, select

from mkb.errors import MkbError, did_you_mean
from mkb.farm.accounts.stored import stored_bytes
from mkb.farm.schema import Quotas, Spending, TeamInfo
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import SpendingRow, TeamRow, TokenRow
from mkb.frozen import digest

DAY_S = 24 * 3600
CHECKER = "(self-check)"  # The farm's own team, whose jobs check phones.

_MAX_NAME = 80
_BEARER = select(TeamRow, TokenRow.admin).join(TokenRow).where(TokenRow.hash == bindparam("hash"))


@dataclass(frozen=True)
class Caller:
    team: TeamRow
    admin: bool = False

    def sees(self, team_id: int) -> bool:
        return self.admin or team_id == self.team.id


def issue_token(tx: Transaction, team_name: str, name: str | None = None, *, admin: bool = False) -> str:
    """Returns a new token for the team, and creates the team if it is new. Only the token's hash is stored."""
    for text in (team_name, name):
        if text is not None and not (text.strip() and text.isprintable() and len(text) <= _MAX_NAME):
            raise MkbError("bad_option", f"a name has 1 to {_MAX_NAME} printable characters, unlike {text!r}")
    if team_name == CHECKER:
        raise MkbError("name_taken", f"{CHECKER} is the farm's own team, which checks phones; choose another name")
    team = tx.scalar(select(TeamRow).where(TeamRow.name == team_name)) or TeamRow(name=team_name)
    tx.add(team)
    tx.flush()
    taken = [token.name for token in tokens_of(tx, team)]
    if name in taken:
        raise MkbError("name_taken", f"{team_name} has a token named '{name}'; revoke it, or choose another --name")
    numbered = (f"token-{number + 1}" for number in range(len(taken) + 1))
    # With 256 random bits there is nothing to guess, so a fast hash is enough.
    token = f"mkb_{secrets.token_urlsafe(32)}"
    name = name or next(free for free in numbered if free not in taken)
    tx.add(TokenRow(hash=digest(token), team_id=team.id, name=name, admin=admin))
    return token


def revoke_token(tx: Transaction, team: TeamRow, name: str) -> None:
    names = [token.name for token in tokens_of(tx, team)]
    if name not in names:
        raise MkbError("unknown_token", f"{team.name} has no token '{name}'; it has {', '.join(names) or 'none'}")
    tx.execute(delete(TokenRow).where(TokenRow.team_id == team.id, TokenRow.name == name))


def tokens_of(tx: Transaction, team: TeamRow) -> list[TokenRow]:
    return list(tx.scalars(select(TokenRow).where(TokenRow.team_id == team.id).order_by(TokenRow.name)))


def authenticate(tx: Transaction, token: str) -> Caller | None:
    found = tx.execute(_BEARER, {"hash": digest(token)}).first()
    return Caller(*found) if found else None


def all_teams(tx: Transaction) -> list[TeamRow]:
    return list(tx.scalars(select(TeamRow).where(TeamRow.name != CHECKER).order_by(TeamRow.name)))


def team_named(tx: Transaction, name: str) -> TeamRow:
    teams = {team.name: team for team in all_teams(tx)}
    if name not in teams:
        hint = did_you_mean(name, teams) or "; `mkb admin token TEAM` makes one"
        raise MkbError("unknown_team", f"there is no team '{name}'{hint}")
    return teams[name]


def describe_team(tx: Transaction, team: TeamRow) -> TeamInfo:
    quotas = Quotas.model_validate(team, from_attributes=True)
    return TeamInfo(
        name=team.name,
        pools=tuple(team.pools),
        quotas=quotas,
        today=_spent_today(tx, team),
        stored_bytes=stored_bytes(tx, team.id),
    )


def charge(tx: Transaction, team_id: int, **amounts: float) -> None:
    tx.accumulate(SpendingRow, {"team_id": team_id, "day": int(tx.now // DAY_S)}, **amounts)


def out_of_device_time(tx: Transaction, team: TeamRow) -> str | None:
    return _used_up(tx, team, "device_seconds", "device seconds")


def out_of_model_budget(tx: Transaction, team: TeamRow, *, tokens: int = 0, usd: float = 0) -> str | None:
    """Returns why the team may ask no model, if it spends the given amounts more today, or None if it may."""
    return _used_up(tx, team, "usd", "dollars for models", usd) or _used_up(tx, team, "tokens", "model tokens", tokens)


def lift_quotas(team: TeamRow) -> None:
    team.daily_usd = team.daily_tokens = team.stored_bytes = None


def _used_up(tx: Transaction, team: TeamRow, amount: str, unit: str, more: float = 0) -> str | None:
    limit = getattr(team, f"daily_{amount}")
    if limit is None or getattr(_spent_today(tx, team), amount) + more < limit:
        return None
    return (
        f"{team.name} has used today's {limit:,.10g} {unit}; wait until midnight UTC, or ask an admin to run "
        f"`mkb admin set {team.name} --daily-{amount.replace('_', '-')} N`"
    )


def _spent_today(tx: Transaction, team: TeamRow) -> Spending:
    row = tx.get(SpendingRow, (team.id, int(tx.now // DAY_S)))
    return Spending.model_validate(row, from_attributes=True) if row else Spending()
