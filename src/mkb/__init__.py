"""MobileKernelBench's Python interface. The names in `__all__` are public; the modules behind them are not."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mkb.errors import MkbError
    from mkb.farm.client.client import Client
    from mkb.graphs.lookup import load_task
    from mkb.judge.evaluation import Evaluation
    from mkb.kernels.kernel import Kernel
    from mkb.pipeline.evaluator import Evaluator, LocalEvaluator
    from mkb.solvers.solver import Solver
    from mkb.tasks.task import Task
    from mkb.training.dialogue import prompt_rows
    from mkb.training.reward import reward_function
    from mkb.tuning.record import SearchBudget
    from mkb.tuning.search import Tuned, tune

__all__ = [
    "Client",
    "Evaluation",
    "Evaluator",
    "Kernel",
    "LocalEvaluator",
    "MkbError",
    "SearchBudget",
    "Solver",
    "Task",
    "Tuned",
    "load_task",
    "prompt_rows",
    "reward_function",
    "tune",
]

# Imported on first use, so that `mkb --help` does not wait for ONNX.
_MODULES = {
    "Client": "farm.client.client",
    "Evaluation": "judge.evaluation",
    "Evaluator": "pipeline.evaluator",
    "Kernel": "kernels.kernel",
    "LocalEvaluator": "pipeline.evaluator",
    "MkbError": "errors",
    "SearchBudget": "tuning.record",
    "Solver": "solvers.solver",
    "Task": "tasks.task",
    "Tuned": "tuning.search",
    "load_task": "graphs.lookup",
    "prompt_rows": "training.dialogue",
    "reward_function": "training.reward",
    "tune": "tuning.search",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'mkb' has no attribute {name!r}")
        return getattr(import_module(f"mkb.{_MODULES[name]}"), name)
