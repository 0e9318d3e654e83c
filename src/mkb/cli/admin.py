"""The `mkb admin` commands, which manage a farm through its database."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mkb.cli.options import Json
from mkb.cli.output import plain, print_json, print_table
from mkb.cli.quotas import USE_COLUMNS, use_of
from mkb.errors import MkbError

if TYPE_CHECKING:
    from mkb.farm.storage.database import Database, Transaction
    from mkb.farm.storage.tables import TeamRow

app = typer.Typer(help="Manage a farm, through its database.")

_Team = Annotated[str, typer.Argument(metavar="TEAM")]
_DeviceArgument = Annotated[
    str, typer.Argument(metavar="DEVICE", help="Its name, or a target or model for all that have it.")
]
_Count = Annotated[int | None, typer.Option(min=1, max=10**9)]
_Limit = Annotated[float | None, typer.Option(min=0, help="`inf` lifts the limit.")]


@app.command()
def token(
    team: _Team,
    name: Annotated[str | None, typer.Option(help="To revoke it by.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="Let it see and cancel every team's jobs.")] = False,
    json: Json = False,
) -> None:
    """Print a new token, which cannot be shown again. Create the team if it is new."""
    from mkb.farm.accounts.teams import issue_token

    with _transaction() as tx:
        secret = issue_token(tx, team, name, admin=admin)
    _say(json, {"team": team, "token": secret}, secret)


@app.command()
def revoke(team: _Team, name: Annotated[str, typer.Argument(metavar="NAME")], json: Json = False) -> None:
    """Revoke a token at once. `mkb admin teams` lists the tokens' names."""
    from mkb.farm.accounts.teams import revoke_token, team_named

    with _transaction() as tx:
        revoke_token(tx, team_named(tx, team), name)
    _say(json, {"team": team, "revoked": name}, f"Revoked the token {name} of {team}")


@app.command("set")
def set_team(
    team: _Team,
    queued_jobs: _Count = None,
    requests_per_minute: _Count = None,
    daily_device_seconds: _Limit = None,
    daily_tokens: _Limit = None,
    daily_usd: _Limit = None,
    stored_gib: _Limit = None,
    pools: Annotated[str | None, typer.Option(metavar="A,B", help="The pools whose devices it may use.")] = None,
    json: Json = False,
) -> None:
    """Set a team's quotas and pools."""
    from mkb.farm.accounts.teams import team_named

    limits = {
        "daily_device_seconds": daily_device_seconds,
        "daily_tokens": daily_tokens,
        "daily_usd": daily_usd,
        "stored_bytes": stored_gib and stored_gib * 2**30,
    }
    if any(limit and math.isnan(limit) for limit in limits.values()):
        raise MkbError("bad_option", "a limit is a number, or `inf` for none")
    with _transaction() as tx:
        row = team_named(tx, team)
        row.queued_jobs = queued_jobs or row.queued_jobs
        row.requests_per_minute = requests_per_minute or row.requests_per_minute
        for column, limit in limits.items():
            if limit is not None:
                is_count = column in ("daily_tokens", "stored_bytes")
                setattr(row, column, None if limit > 1e18 else round(limit) if is_count else limit)
        if pools is not None:
            row.pools = pools.replace(",", " ").split()
        _print_teams(tx, [row], json)


@app.command()
def teams(json: Json = False) -> None:
    """List the teams, with their tokens' names, their quotas and what they have used."""
    from mkb.farm.accounts.teams import all_teams

    with _transaction() as tx:
        _print_teams(tx, all_teams(tx), json)


@app.command()
def devices(json: Json = False) -> None:
    """List the devices that have joined, with their states."""
    from mkb.farm.fleet.fleet import Fleet

    with _transaction() as tx:
        listed = Fleet(tx, None).describe_devices()
    if json:
        print_json([device.model_dump(mode="json") for device in listed])
    else:
        rows = ((row.name, row.device.model, row.pool or "", row.state, row.problem or "") for row in listed)
        print_table(("device", "model", "pool", "state", "problem"), rows)


@app.command()
def drain(device: _DeviceArgument, json: Json = False) -> None:
    """Let a device finish its job, and give it no more."""
    from mkb.farm.fleet import health

    with _transaction() as tx:
        names = health.drain(tx, device)
    _say(json, {"devices": names}, f"Draining {', '.join(names)}")


@app.command()
def resume(device: _DeviceArgument, json: Json = False) -> None:
    """End a device's drain or quarantine. A phone is checked before it takes a job."""
    from mkb.farm.fleet import health

    with _transaction() as tx:
        names = health.resume(tx, device)
    _say(json, {"devices": names}, f"Resuming {', '.join(names)}")


@app.command()
def prune(
    days: Annotated[
        float | None, typer.Option(min=0, help="Also delete jobs, sources and uploads that are older than this.")
    ] = None,
    json: Json = False,
) -> None:
    """Delete the binaries of jobs that have ended. This works on a full disk."""
    from mkb.farm.storage.prune import free_room

    with _migrated_database() as database:
        deleted = free_room(database, days)
    _say(json, deleted, "Deleted " + ", ".join(f"{count} {kind}" for kind, count in deleted.items()))


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that does not exist yet.")], json: Json = False
) -> None:
    """Save the whole database, as it is at one moment. The farm may be running."""
    from mkb.farm.settings import FarmSettings
    from mkb.farm.storage.backup import back_up

    settings = FarmSettings.load()
    back_up(settings, file)
    restoring = (
        f"stop the farm, move {settings.embedded_folder} away, and copy the file to {settings.database.database}"
        if settings.embedded_folder
        else "give it to `pg_restore --no-owner --no-acl --dbname NEW`, and start the farm on that empty database"
    )
    _say(json, {"file": str(file), "bytes": file.stat().st_size}, f"Saved {file}. To restore it, {restoring}")


@app.command()
def migrate(json: Json = False) -> None:
    """Upgrade the database to this release. With MKB_DEVICE_PASSWORD set, also set up the device workers' role."""
    from mkb.farm.storage.device_role import ROLE, grant_device_role

    with _migrated_database() as database:
        if password := database.settings.device_password:
            grant_device_role(database, password.get_secret_value())
    said = "The database is up to date" + (f", and so is the role {ROLE}" if password else "")
    _say(json, {"up_to_date": True, "role": ROLE if password else None}, said)


def _say(json: bool, data: object, text: str) -> None:
    if json:
        print_json(data)
    else:
        print(plain(text))


@contextmanager
def _transaction() -> Iterator["Transaction"]:
    with _migrated_database() as database, database.write() as tx:
        yield tx


@contextmanager
def _migrated_database() -> Iterator["Database"]:
    from mkb.farm.settings import FarmSettings
    from mkb.farm.storage.database import Database
    from mkb.farm.storage.migrate import migrate
    from mkb.farm.storage.room import using_reserve

    settings = FarmSettings.load()
    # The last to close SQLite leaves its file whole.
    with using_reserve(settings), closing(Database(settings)) as database:
        migrate(database)
        yield database


def _print_teams(tx: "Transaction", rows: list["TeamRow"], json: bool) -> None:
    from mkb.farm.accounts.teams import describe_team, tokens_of

    listed = [(describe_team(tx, row), {token.name: token.admin for token in tokens_of(tx, row)}) for row in rows]
    if json:
        print_json(
            [
                team.model_dump() | {"tokens": [{"name": name, "admin": admin} for name, admin in tokens.items()]}
                for team, tokens in listed
            ]
        )
        return

    print_table(
        ("team", "tokens", "pools", "may queue", "requests/min", *USE_COLUMNS),
        (
            (
                team.name,
                ", ".join(f"{name} (admin)" if admin else name for name, admin in tokens.items()),
                ", ".join(team.pools),
                f"{team.quotas.queued_jobs:,}",
                f"{team.quotas.requests_per_minute:,}",
                *use_of(team),
            )
            for team, tokens in listed
        ),
        right=range(3, 9),
    )
