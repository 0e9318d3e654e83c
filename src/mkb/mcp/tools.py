"""What each tool does, and its answer as text for a model. All that leaves here has been through solvers/concealing."""

import time
from collections.abc import Callable, Mapping

from mkb.errors import MkbError
from mkb.graphs.exporting.starter import starter_source
from mkb.judge.evaluation import Evaluation
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.mcp import declarations
from mkb.mcp.history import History, id_of
from mkb.mcp.tasks import Offered, Tasks
from mkb.pipeline.evaluator import Evaluator
from mkb.reports import text
from mkb.reports.search import conclusion, progress_line
from mkb.reports.verdict import describe
from mkb.runs.records import Trial, Tuning
from mkb.solvers.concealing import ConcealingEvaluator, concealed, concealed_findings, visible
from mkb.solvers.journal import trial_of
from mkb.solvers.prompting import Prompts
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task
from mkb.tuning.record import SearchBudget
from mkb.tuning.search import tune
from mkb.tuning.tunables import EXAMPLE, tunables_of

# The lines of a verdict that are concealed, or that no kernel's author acts on.
_LEFT_OUT = ("seed", "mean", "prepare", "on")


class Tools:
    """Threads may call these at once. A problem that leaves a kernel unjudged is raised as an MkbError."""

    def __init__(self, tasks: Tasks, evaluator: Evaluator, history: History) -> None:
        self._tasks, self._evaluator, self._history = tasks, evaluator, history
        self._prompts = Prompts(None)

    def list_tasks(self) -> str:
        categories: dict[str, list[str]] = {}
        for each in self._tasks.offered.values():
            categories.setdefault(each.category, []).append(each.id + self._standing(each))
        lines = [f"{text.count(len(self._tasks.offered), 'task')}, judged on {self._evaluator.conditions}."]
        if self._history.is_recorded:
            lines.append("This is a scored run: each task counts with its best kernel, and as a miss if it has none.")
        if self._tasks.folder:
            lines.append(f"A task may also be the path of a .yaml or .onnx task file under {self._tasks.folder}.")
        return "\n".join([*lines, *(f"{category}: {', '.join(ids)}" for category, ids in categories.items())])

    def show_task(self, name: str) -> str:
        task = self._tasks.named(name)
        parts = (self._rendered("task", task), self._rendered("header", task), self._best_so_far(task))
        return "\n\n".join(filter(None, parts))

    def starter(self, name: str) -> str:
        conditions = self._evaluator.conditions
        task = at_precision(visible(self._tasks.named(name)), conditions.precision)
        if conditions.form == "portable":
            return starter_source(task, heading=False)
        from mkb.solvers.mnn_form.facts import facts_about

        examples = facts_about(task, self._evaluator.device).examples
        return "\n\n".join(
            f"A whole {kind} kernel, for another task:\n{_files(each)}" for kind, each in examples.items()
        )

    def look_up(self, name: str) -> str:
        return declarations.look_up(name, self._evaluator.conditions.form, self._evaluator.device)

    def show_kernel(self, name: str, kernel_id: str) -> str:
        return _files(self._history.find(self._tasks.named(name), kernel_id).kernel)

    def baseline(self, name: str) -> str:
        found = self._evaluator.baseline(self._tasks.named(name))
        estimated = self._evaluator.conditions.estimated

        def cost(amount: float) -> str:
            return f"{amount:,.0f} cycles (estimated)" if estimated else text.duration(amount)

        shares = ", ".join(f"{operator} {share:.0%}" for operator, share in (found.operators or {}).items())
        engine = found.cost and f"{found.engine_title} takes {cost(found.cost)}{f' ({shares})' * bool(shares)}."
        limit = found.least_cost and f"The least that {found.limited_by} allows is {cost(found.least_cost)}."
        lines = (engine or found.problem or "This target gives no speed.", limit, found.cache_state)
        return "\n".join(line for line in lines if line)

    def evaluate(self, name: str, files: Mapping[str, str]) -> str:
        task, kernel = self._tasks.named(name), Kernel(files=files)
        best = self._history.best(task.id, task.hash)
        can_be_timed = (
            best and best.evaluation.kernel_cost and best.kernel != kernel and best.kernel.form == kernel.form
        )
        return self._judge(task, kernel, best.kernel if best and can_be_timed else None)

    def compare(self, name: str, kernel_id: str, parent_id: str) -> str:
        task = self._tasks.named(name)
        kernel, parent = (self._timed(task, each).kernel for each in (kernel_id, parent_id))
        return self._judge(task, kernel, parent)

    def examine(self, name: str, kernel_id: str) -> str:
        task = self._tasks.named(name)
        trial = self._history.find(task, kernel_id)
        findings = concealed_findings(self._evaluator.examine(task, trial.kernel, trial.evaluation))
        verdict, explained = _verdict(trial), _verdict(trial, findings)
        return explained + "\nExamining found nothing more." * (explained == verdict)

    def tune(self, name: str, kernel_id: str, budget: SearchBudget, go_on: Callable[[], None]) -> str:
        """Tunes a kernel. `go_on` is called after each candidate, and raises to stop the search."""
        task = self._tasks.named(name)
        start = self._timed(task, kernel_id)
        if not tunables_of(start.kernel):
            cure = f"declare a tunable, as in `{EXAMPLE}`, and evaluate that kernel"
            raise MkbError("bad_tunable", f"kernel {kernel_id} has nothing to tune; {cure}")
        estimated, began = start.evaluation.conditions.estimated, time.monotonic()
        judged: list[Evaluation] = []
        evaluator = ConcealingEvaluator(task, self._evaluator, judged.append)
        tuned = tune(visible(task), start.kernel, concealed(start.evaluation), evaluator, budget, lambda _: go_on())
        lines = [progress_line(attempt, estimated=estimated) for attempt in tuned.tried]
        lines.append(conclusion(tuned, estimated=estimated))
        if tuned.improved:
            winner = Trial(
                kernel=tuned.kernel,
                evaluation=next(each for each in reversed(judged) if each.kernel_hash == tuned.kernel.hash),
                seconds=time.monotonic() - began,
                tuning=Tuning(start=start.kernel.hash, tried=len(tuned.tried), values=tuned.chosen),
            )
            lines.append(self._added(task, winner, start.kernel))
        return "\n".join(lines)

    def _judge(self, task: Task, kernel: Kernel, parent: Kernel | None) -> str:
        return self._added(task, trial_of(self._evaluator, task, kernel, parent), parent)

    def _added(self, task: Task, trial: Trial, parent: Kernel | None) -> str:
        self._history.add(task, trial, parent)
        return "\n".join(filter(None, (_verdict(trial), self._best_so_far(task, trial.kernel))))

    def _timed(self, task: Task, kernel_id: str) -> Trial:
        trial = self._history.find(task, kernel_id)
        if not trial.evaluation.correct:
            problem = f"its status is {trial.evaluation.status}; make it correct first"
            raise MkbError("bad_kernel", f"kernel {kernel_id} has no speed, as {problem}")
        if not trial.evaluation.kernel_cost:
            raise MkbError("bad_option", "an emulated device gives no speed; start the server with another --target")
        return trial

    def _rendered(self, prompt: str, task: Task) -> str:
        messages = next(self._prompts.render(prompt, visible(task), self._evaluator))
        return "\n".join(message.content for message in messages).strip()

    def _standing(self, task: Offered) -> str:
        best = self._history.best(task.id, task.hash)
        return f" ({_outcome(best.evaluation)})" if best else ""

    def _best_so_far(self, task: Task, latest: Kernel | None = None) -> str | None:
        best = self._history.best(task.id, task.hash)
        if not best or not best.evaluation.correct:
            return None
        if best.kernel == latest:
            return "This is your best kernel so far."
        return f"Your best kernel so far is {id_of(best.kernel.hash)}: {_outcome(best.evaluation)}."


def _verdict(trial: Trial, findings: Findings | None = None) -> str:
    described = describe(concealed(trial.evaluation), trial.kernel, findings, without=_LEFT_OUT)
    first, *rest = described.split("\n")
    over = trial.evaluation.over_parent
    parent = f", compared with {id_of(over.parent_hash)} as its parent" if over else ""
    return "\n".join([f"{first} (kernel {id_of(trial.kernel.hash)}){parent}", *rest])


def _outcome(evaluation: Evaluation) -> str:
    if not evaluation.speedup:
        return evaluation.status
    return text.speedup(evaluation.speedup, estimated=evaluation.conditions.estimated)


def _files(kernel: Kernel) -> str:
    return "\n".join(f"{name}\n```cpp\n{source.rstrip()}\n```" for name, source in kernel.files.items())
