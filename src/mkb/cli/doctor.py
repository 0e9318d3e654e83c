"""The `mkb doctor` command."""

import typer

from mkb.cli.options import Json, takes
from mkb.cli.output import print_json, print_table
from mkb.errors import Fault, MkbError
from mkb.pipeline.options import Options


@takes(Options, ["target", "engine"])
def doctor(*, options: Options, json: Json = False) -> None:
    """Check each step of judging a kernel on a target, and say how to get what is missing. Exits 2 if a step fails."""
    from mkb.pipeline.self_test import checks_for

    results: dict[str, tuple[bool, str]] = {}
    for name, check in checks_for(options).items():
        try:
            results[name] = True, check()
        except (MkbError, OSError) as error:
            causes = [other for other, result in results.items() if result == (False, str(error))]
            results[name] = False, f"needs the {causes[0]}" if causes else str(error)
    healthy = all(ok for ok, _ in results.values())
    if options.target == "host":  # Phones are listed, but the host is healthy without them.
        results |= _attached_phones()
    if json:
        print_json(
            {
                "ok": healthy,
                "checks": [{"name": name, "ok": ok, "detail": detail} for name, (ok, detail) in results.items()],
            }
        )
    else:
        print_table(
            ("check", "state", "detail"),
            ((name, "ok" if ok else "FAILED", detail) for name, (ok, detail) in results.items()),
        )
    raise typer.Exit(0 if healthy else 2)


def _attached_phones() -> dict[str, tuple[bool, str]]:
    """Returns whether each phone can be used. Starts no adb server, since most machines do not need adb."""
    from mkb.targets.android import adb

    try:
        phones = adb.attached() if adb.server_is_up() else []
    except Fault as error:
        return {"adb server": (False, error.message)}
    usable = "attached; `mkb doctor --target android` tries it"
    return {f"android:{phone.serial}": (not phone.problem, phone.problem or usable) for phone in phones}
