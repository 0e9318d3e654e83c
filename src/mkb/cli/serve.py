"""The `mkb serve` and `mkb worker` commands."""

import os
import signal
import socket
import sys
from contextlib import ExitStack, suppress
from typing import Annotated, Literal

import typer

from mkb.cli.options import takes_sandbox
from mkb.errors import MkbError
from mkb.pipeline.options import Options

_LogLevel = Annotated[Literal["info", "warning"], typer.Option(help="`info` logs each step of each job.")]
_Targets = Annotated[
    list[str] | None, typer.Option(help="A target to offer; `android` is every phone. Repeatable. [default: host]")
]
_FIRST_TEAM = "default"


@takes_sandbox
def serve(
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="Run it against a temporary farm, and exit as it does."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    workers: Annotated[bool, typer.Option(help="Also start one worker of each role.")] = True,
    target: _Targets = None,
    log_level: _LogLevel = "info",
    *,
    options: Options,
) -> None:
    """Start a farm: on SQLite in MKB_HOME, or on MKB_DATABASE_URL and MKB_BROKER_URL."""
    from mkb.cli.local_workers import LocalWorkers
    from mkb.farm.accounts import teams
    from mkb.farm.queue.notifier import ROLES
    from mkb.farm.settings import FarmSettings
    from mkb.farm.storage.migrate import migrate
    from mkb.farm.storage.room import keep_reserve
    from mkb.farm.storage.sqlite_file import close_whole
    from mkb.services.api.backend import Backend
    from mkb.services.api.main import listen, serving
    from mkb.system.home import scratch
    from mkb.system.logs import start_logging
    from mkb.tasks.untrusted import distrust_onnx

    if target and not workers:
        raise MkbError("usage", "--target is for the device worker, which --no-workers leaves out")
    with ExitStack() as stack:
        if command:  # The farm is temporary, since a lasting farm would go on with the command's unfinished runs.
            log_level = "warning"
            os.environ.update(MKB_DATABASE_URL=f"sqlite:///{stack.enter_context(scratch())}/farm.db", MKB_BROKER_URL="")
        start_logging("api", log_level)
        distrust_onnx(options.guards)
        listener = stack.enter_context(listen(host, port))
        backend = Backend(FarmSettings.load())
        migrate(backend.database)
        keep_reserve(backend.settings)
        stack.callback(close_whole, backend.database)  # After the API and the workers have stopped.
        flags = ["--log-level", log_level, *["--allow-unsandboxed"] * options.allow_unsandboxed]
        local_workers = stack.enter_context(LocalWorkers(ROLES if workers else (), flags, target or ()))
        local_workers.wait_until_joined(backend.database)
        api = stack.enter_context(serving(backend, listener))

        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        with backend.database.write() as tx:
            token = None if teams.all_teams(tx) else teams.issue_token(tx, _FIRST_TEAM, "first", admin=True)
            if token and backend.settings.embedded_folder:  # The machine and the keys are this team's own.
                teams.lift_quotas(teams.team_named(tx, _FIRST_TEAM))
        if command:
            print(f"A temporary farm is at {address}", file=sys.stderr)
            raise typer.Exit(
                local_workers.keep_up_during(command, os.environ | {"MKB_SERVER": address, "MKB_TOKEN": str(token)})
            )
        for number in (signal.SIGTERM, signal.SIGINT):  # The workers take the time that they need to stop.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            print(f"The farm is at {address}. To use it:\n\n  export MKB_SERVER={address}")
            print(f"  export MKB_TOKEN={token or '$(mkb admin token TEAM)'}\n", flush=True)
            local_workers.keep_up(api.is_alive)
            raise MkbError("internal_error", "the API has stopped; the log above says why")


@takes_sandbox
def worker(
    role: Annotated[
        Literal["builder", "device", "agent"], typer.Argument(metavar="ROLE", help="builder, device or agent.")
    ],
    name: Annotated[str | None, typer.Option(help="Names it and its devices. [default: the host's name]")] = None,
    slots: Annotated[
        int | None, typer.Option(min=1, max=256, help="Builds, or runs, at once. [default: 1 build, or 16 runs]")
    ] = None,
    target: _Targets = None,
    pool: Annotated[str | None, typer.Option(help="Keep its devices for the teams that have this pool.")] = None,
    log_level: _LogLevel = "info",
    *,
    options: Options,
    tethered: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Join the farm at MKB_DATABASE_URL and MKB_BROKER_URL, and work until stopped."""
    from mkb.farm.settings import FarmSettings
    from mkb.farm.worker.worker import Worker
    from mkb.system.child import end_with_parent
    from mkb.system.logs import start_logging
    from mkb.tasks.untrusted import distrust_onnx

    if slots if role == "device" else target or pool:
        raise MkbError("usage", "--target and --pool are for a device worker, and --slots is for the other two")
    if tethered:
        end_with_parent(signal.SIGTERM)
    start_logging(role, log_level)
    distrust_onnx(options.guards)
    member = Worker(role, name or socket.gethostname(), FarmSettings.load(), options.guards)
    if role == "builder":
        from mkb.services.builder import main as builder

        builder.serve(member, slots=slots or 1, guards=options.guards)
    elif role == "device":
        from mkb.services.device_worker import main as device

        device.serve(member, targets=target or ["host"], pool=pool, guards=options.guards)
    else:
        from mkb.services.agent_worker import main as agent

        agent.serve(member, slots=slots or 16)
