"""From the value of --solver to a solver."""

import importlib
import inspect
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import get_args

from mkb.errors import MkbError, did_you_mean
from mkb.runs.records import Role, Settings
from mkb.solvers.chat import Chat
from mkb.solvers.folder import FolderSolver, sample_folders
from mkb.solvers.journal import Journal
from mkb.solvers.library import LibrarySolver
from mkb.solvers.mnn_form.briefing import check_ready
from mkb.solvers.model import Model
from mkb.solvers.moka.agent import Moka
from mkb.solvers.moka.team import Team
from mkb.solvers.moka.tools.peaks import Peaks
from mkb.solvers.oneshot import OneShot
from mkb.solvers.prompting import Prompts
from mkb.solvers.replay import Replay, recording_of
from mkb.solvers.solver import Solver

# Gives the solver for one try.
MakeSolver = Callable[[Journal], Solver]

_NAMES = ("library", "oneshot", "moka")
_OFFERED_SETTINGS = {"model", "api_base", "iterations", "temperature", "reasoning_effort", "max_tokens"}


def choose_solver(settings: Settings) -> MakeSolver:
    kind, colon, argument = settings.solver.partition(":")
    if settings.model and kind in ("library", "folder"):
        raise MkbError("bad_option", f"the {kind} solver asks no model; remove --model, or use --solver oneshot")
    if settings.solver == "library":
        return lambda _: LibrarySolver()
    if settings.solver == "oneshot":
        coder, prompts = _chats(settings, ["coder"])["coder"], Prompts(settings.prompts)
        return lambda journal: OneShot(coder, prompts, journal)
    if settings.solver == "moka":
        chats, prompts, peaks = _chats(settings, get_args(Role)), Prompts(settings.prompts), Peaks()
        return lambda journal: Moka(Team(chats, prompts, journal), peaks, settings.iterations, settings.strategy)
    if folders := sample_folders(settings):
        return lambda journal: FolderSolver(folders[journal.index])
    if colon and kind and argument:
        solver = _plug_in(kind, argument, settings)
        return lambda _: solver
    hint = did_you_mean(settings.solver, _NAMES) or f"; use {', '.join(_NAMES)}, folder:DIR or module:Class"
    raise MkbError("unknown_solver", f"there is no solver '{settings.solver}'{hint}")


def _chats(settings: Settings, roles: Iterable[Role]) -> dict[Role, Chat]:
    @cache
    def chat(name: str | None) -> Chat:
        if not name:
            raise MkbError(
                "bad_option", f"the {settings.solver} solver needs --model, such as --model openai/gpt-6.2-sol"
            )
        recording = recording_of(name)
        if recording:
            return Replay(recording)
        if settings.form == "mnn":
            check_ready()
        return Model(name, settings)

    return {role: chat(getattr(settings, f"{role}_model") or settings.model) for role in roles}


def _plug_in(module: str, name: str, settings: Settings) -> Solver:
    sys.path.append(str(Path.cwd()))  # As `python -m` would look there.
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
