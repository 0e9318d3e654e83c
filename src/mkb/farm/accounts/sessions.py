"""Browser sessions. Each session has a secret of its own, so that no cookie holds a token."""

import secrets

from sqlalchemy import delete, select

from mkb.farm.accounts.teams import DAY_S, Caller, authenticate
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.tables import SessionRow, TeamRow, TokenRow
from mkb.frozen import digest

LIFETIME_S = 30 * DAY_S


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def sign_in(tx: Transaction, token: str) -> str | None:
    """Starts a session and returns its secret, or returns None if the token is not valid."""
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
