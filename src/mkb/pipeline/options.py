"""Checks what a user asks of an evaluation."""

import secrets
from typing import cast, get_args

from mkb.errors import MkbError
from mkb.kernel import Form
from mkb.targets.device import Isa

MAX_THREADS = 64
MIN_TIMEOUT_S, MAX_TIMEOUT_S = 0.01, 3600


def known_form(name: str) -> Form:
    if name not in get_args(Form):
        raise MkbError("unknown_form", f"there is no form '{name}'; there are {' and '.join(get_args(Form))}")
    return cast(Form, name)


def known_isa(name: str) -> Isa:
    if name not in get_args(Isa):
        raise MkbError("bad_option", f"isa must be {' or '.join(get_args(Isa))}, not '{name}'")
    return cast(Isa, name)


def check_options(form: str | None, threads: int, timeout: float) -> None:
    if form is not None:
        known_form(form)
    if not 1 <= threads <= MAX_THREADS:
        raise MkbError("bad_option", f"threads must be from 1 to {MAX_THREADS}, not {threads}")
    if not MIN_TIMEOUT_S <= timeout <= MAX_TIMEOUT_S:
        raise MkbError("bad_option", f"timeout must be from {MIN_TIMEOUT_S} to {MAX_TIMEOUT_S} seconds, not {timeout}")


def choose_seed(wanted: int | None) -> int:
    if wanted is not None and wanted < 0:
        raise MkbError("bad_option", f"a seed cannot be negative, as {wanted} is")
    # 53 bits survive every JSON parser.
    return secrets.randbits(53) if wanted is None else wanted
