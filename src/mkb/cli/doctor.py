"""mkb doctor"""

from collections.abc import Callable
from functools import partial

import typer

from mkb.cli import options
from mkb.cli.output import print_json, print_table
from mkb.errors import MkbError


def doctor(target: options.Target = "host", json: options.Json = False) -> None:
    """Check each step of judging a kernel on a target, and say how to get what is missing. Exits 2 if one fails."""
    from mkb.cli import doctor_host, doctor_targets

    checks: dict[str, Callable[[], str]] = {
        **doctor_host.STEPS,
        **doctor_targets.steps(target),
        "evaluation": partial(doctor_host.evaluation, target),
    }
    results: dict[str, tuple[bool, str]] = {}
    for name, check in checks.items():
        try:
            results[name] = True, check()
        except (MkbError, OSError) as error:
            causes = [other for other, result in results.items() if result == (False, str(error))]
            results[name] = False, f"needs the {causes[0]}" if causes else str(error)
    healthy = all(ok for ok, _ in results.values())
    if target == "host":  # They are worth a word, but the host can do without them.
        results |= doctor_targets.attached_phones()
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
