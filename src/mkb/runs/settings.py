"""The settings of a run. The command line, a farm's API and a run's manifest all take them from here."""

import re
from typing import Literal

from pydantic import Field, field_serializer

from mkb.frozen import Frozen
from mkb.kernels.kernel import Form
from mkb.pipeline.options import Options

# Settings that change no result, and so may differ when a run is resumed.
FREE_SETTINGS = {"jobs", "run_tokens", "run_usd", "run_seconds"}

MCP_SOLVER = "mcp"  # The solver of a run that `mkb mcp` records.
MAX_JOBS = 64

Strategy = Literal["best", "paper", "evolve"]
DEFAULT_STRATEGY: Strategy = "best"

_ROLE_MODEL = Field(default=None, description="For this role of MoKA, in place of the model.")
_TASK_BUDGET = Field(default=None, ge=0, description="A budget for each task.")
_RUN_BUDGET = Field(default=None, ge=0, description="A budget for the whole run.")
MODEL_SETTINGS = ("model", "coder_model", "debugger_model", "accelerator_model")


class Solving(Frozen):
    """The settings that say how a solver works and what it may spend."""

    model: str | None = Field(default=None, description="As litellm names it (openai/gpt-6.2-sol), or replay:RUN.")
    samples: int = Field(default=1, ge=1, le=1000, description="Independent tries at each task.")
    iterations: int = Field(default=10, ge=1, le=1000, description="Rounds in a try, for solvers that iterate.")
    temperature: float | None = Field(default=None, ge=0, le=2)
    reasoning_effort: str | None = Field(default=None, description="Such as low, medium or high.")
    max_tokens: int | None = Field(default=None, ge=1, description="The longest reply.")
    context_tokens: int | None = Field(default=None, ge=1, description="The model's context, if litellm lacks it.")
    strategy: Strategy = Field(
        default=DEFAULT_STRATEGY, description="MoKA builds on its best kernel, its last, or several approaches."
    )
    tune_candidates: int = Field(
        default=6, ge=0, le=100, description="The most values that MoKA tries for a kernel's tunables. 0 for no tuning."
    )
    coder_model: str | None = _ROLE_MODEL
    debugger_model: str | None = _ROLE_MODEL
    accelerator_model: str | None = _ROLE_MODEL
    task_tokens: int | None = _TASK_BUDGET
    task_usd: float | None = _TASK_BUDGET
    task_seconds: float | None = _TASK_BUDGET
    run_tokens: int | None = _RUN_BUDGET
    run_usd: float | None = _RUN_BUDGET
    run_seconds: float | None = _RUN_BUDGET
    jobs: int = Field(
        default=4,
        ge=1,
        le=MAX_JOBS,
        description="Tasks in progress at once. With no model the default is 1, or one for each core under qemu.",
    )

    @property
    def models(self) -> list[str]:
        """Returns the models that are named, with --model first."""
        named = (getattr(self, name) for name in MODEL_SETTINGS)
        return list(dict.fromkeys(filter(None, named)))

    @property
    def strategy_title(self) -> str | None:
        """The words that tell this strategy from plain MoKA in a run's title."""
        return {"paper": "the paper's strategy", "evolve": "evolving"}.get(self.strategy)


class Settings(Solving, Options):
    """The options of `mkb run`."""

    solver: str
    form: Form = Field(
        default="portable",
        description="portable or mnn. The default for folder:DIR is the form of most of its kernels.",
    )
    api_base: str | None = Field(
        default=None,
        description="The model server's URL, if not the provider's. Its key, if any, comes from MKB_API_BASE_KEY.",
    )
    prompts: str | None = Field(default=None, description="A folder of templates to use in place of ours.")

    @property
    def is_outside_solver(self) -> bool:
        """Whether the solver is a plug-in or an agent over MCP, whose calls of a model a run never sees."""
        kind, colon, _ = self.solver.partition(":")
        return self.solver == MCP_SOLVER or bool(colon and kind != "folder")

    @field_serializer("api_base")
    def _without_credentials(self, url: str | None) -> str | None:
        return url and re.sub(r"(?<=//)[^/]*@|\?.*", "", url)
