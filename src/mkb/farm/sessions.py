"""Browsers that have signed in. Each holds a secret of its own, so that no cookie holds a token."""

import secrets

from sqlalchemy import delete, select

from mkb.farm.database import Transaction
from mkb.farm.tables import SessionRow, TeamRow, TokenRow
from mkb.farm.teams import DAY_S, Caller, authenticate
from mkb.frozen import digest

LIFETIME_S = 30 * DAY_S


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def sign_in(tx: Transaction, token: str) -> str | None:
    """The new session's secret, if the token is good."""
    if not authenticate(tx, token):
        return None
    tx.execute(delete(SessionRow).where(SessionRow.expires_at < tx.now))
    tx.add(SessionRow(hash=digest(secret := new_secret()), token=digest(token), expires_at=tx.now + LIFETIME_S))
    return secret


def sign_out(tx: Transaction, secret: str) -> None:
    tx.execute(delete(SessionRow).where(SessionRow.hash == digest(secret)))


def signed_in(tx: Transaction, secret: str) -> Caller | None:
    query = select(TeamRow, TokenRow.admin).join(TokenRow).join(SessionRow)
    found = tx.execute(query.where(SessionRow.hash == digest(secret), SessionRow.expires_at > tx.now)).first()
    return Caller(*found) if found else None
