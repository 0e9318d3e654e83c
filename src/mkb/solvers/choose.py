"""Turns the value of --solver into a solver."""

import importlib
import inspect
import pkgutil
import sys
from pathlib import Path
from typing import cast

from mkb.errors import MkbError, did_you_mean
from mkb.runs.settings import Settings
from mkb.solvers.concealing import Outsider
from mkb.solvers.folder import FolderSolver, sample_folders
from mkb.solvers.journal import MakeSolver
from mkb.solvers.registry import SOLVER_USAGE, SOLVERS
from mkb.solvers.solver import Solver

_OFFERED_SETTINGS = {"model", "api_base", "iterations", "temperature", "reasoning_effort", "max_tokens"}


def choose_solver(settings: Settings) -> MakeSolver:
    kind, colon, argument = settings.solver.partition(":")
    registered = SOLVERS.get(settings.solver)
    if settings.model and (kind == "folder" or (registered and not registered.asks_a_model)):
        raise MkbError("bad_option", f"the {kind} solver asks no model; remove --model, or use --solver oneshot")
    if registered:
        return cast(MakeSolver, pkgutil.resolve_name(registered.location).factory(settings))
    if folders := sample_folders(settings):
        return lambda journal: FolderSolver(folders[journal.index])
    if colon and kind and argument:
        solver = Outsider(_plug_in(kind, argument, settings))
        return lambda _: solver
    hint = did_you_mean(settings.solver, SOLVERS) or f"; use {SOLVER_USAGE}"
    raise MkbError("unknown_solver", f"there is no solver '{settings.solver}'{hint}")


def _plug_in(module: str, name: str, settings: Settings) -> Solver:
    sys.path.append(str(Path.cwd()))  # The current folder is searched, as with `python -m`.
    try:
        factory = getattr(importlib.import_module(module), name)
    except Exception as error:  # The user's code can raise anything.
        raise MkbError(
            "unknown_solver",
            f"cannot import the solver {module}:{name} ({type(error).__name__}: {error}); its module must be "
            "installed, in the current folder or on PYTHONPATH",
        ) from None
    try:
        offered = settings.model_dump(include=_OFFERED_SETTINGS, exclude_none=True)
        accepted = inspect.signature(factory).parameters
        solver: Solver = factory(**{option: getattr(settings, option) for option in offered if option in accepted})
    except Exception as error:
        raise MkbError(
            "unknown_solver",
            f"cannot make the solver {module}:{name} ({type(error).__name__}: {error}); it is given only those of "
            f"{', '.join(sorted(_OFFERED_SETTINGS))} that it names and that are set, as by --model",
        ) from None
    if not callable(getattr(solver, "solve", None)):
        raise MkbError("unknown_solver", f"{module}:{name} needs a method solve(self, task, evaluator)")
    return solver
