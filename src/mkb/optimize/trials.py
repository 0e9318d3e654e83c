"""Writes a model with some of the candidates in it, and checks and times that very file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from mkb.engines.engine import Conversion, KernelHost
from mkb.frozen import digest
from mkb.graphs.flattening import with_rows_flattened
from mkb.optimize.accuracy import Rounding
from mkb.optimize.cover import Cover, Placed
from mkb.optimize.progress import Progress
from mkb.optimize.resuming import Memory
from mkb.optimize.selection import Selection, confirmed, flawed, select, speedup_of
from mkb.pipeline.evaluator import FullEvaluator
from mkb.pipeline.models import ModelJob, ModelTiming, not_run
from mkb.pipeline.shipping import on_other_threads
from mkb.pipeline.user_model import UserModel
from mkb.reports import text
from mkb.system.sandbox import Sandbox

# How long a timing may go on if it is not yet precise.
_TRIAL_S, _FINAL_S = 3, 10
_MOST_REFUSALS = 8


@dataclass(frozen=True)
class Choice:
    cover: Cover  # Without the nodes that the graph kernel refused.
    selection: Selection
    placed: Sequence[Placed] = ()
    model: bytes = b""
    check: ModelTiming | None = None  # The model's run on other threads, and on all the samples.


@dataclass(frozen=True)
class Trials:
    evaluator: FullEvaluator
    host: KernelHost
    sandbox: Sandbox
    memory: Memory
    progress: Progress
    model: UserModel
    stock: ModelJob
    rounding: Rounding
    _done: dict[tuple[str, str], ModelTiming] = field(default_factory=dict)

    def choose(self, cover: Cover) -> Choice:
        """Returns the candidates that are sound on any number of threads, and that make the whole model faster."""
        threads = self._checker.conditions.threads
        self.progress.begin("check", f"Compiling the kernels into the model, and checking it on {threads} threads")
        cover = self._without_refusals(cover)
        check, flaw = partial(self._check, cover), self.rounding.flaw
        unsafe = {name: f"on {threads} threads {why}" for name, why in flawed(cover.candidates, check, flaw).items()}
        dropped, safe = cover.unplaced | unsafe, [name for name in cover.candidates if name not in unsafe]
        if not safe:
            return Choice(cover, Selection(dropped=dropped))

        self.progress.expect("time", times=1 if len(safe) == 1 else 2 * len(safe))
        verb = "Simulating" if self.evaluator.conditions.estimated else "Timing"
        self.progress.begin("time", f"{verb} the tuned model in turns with the stock model")
        selection = select(safe, partial(self._measure, cover), partial(self._confirm, cover), flaw)
        selection = replace(selection, dropped=dropped | dict(selection.dropped))
        return self._checked(cover, selection)

    def choose_again(self, cover: Cover, earlier: Selection) -> Choice:
        """Confirms and checks an earlier selection, in a cover whose kernels have changed."""
        result = self._confirm(cover, earlier.kept)
        return self._checked(cover, confirmed(earlier.kept, dict(earlier.dropped), result, self.rounding.flaw))

    def time(self, cover: Cover, names: Sequence[str], seconds: float) -> ModelTiming:
        return self._run(f"time for {seconds} s", self.evaluator, cover.place(names), seconds=seconds)

    def _checked(self, cover: Cover, selection: Selection) -> Choice:
        if not selection.kept:
            return Choice(cover, selection)
        threads, flaw = self._checker.conditions.threads, self.rounding.flaw
        # With fewer kernels, it is another file.
        placed, checked = cover.place(selection.kept), self._check(cover, selection.kept)
        fallen_back = self._run("fall back", self._checker, placed, seconds=0, kernels={})
        for where, run in ((f"on {threads} threads", checked), ("in an app that no kernel fits", fallen_back)):
            if found := flaw(run):
                late = dict.fromkeys(selection.kept, f"{where}, {found}")
                return Choice(cover, Selection(dropped=late | dict(selection.dropped)))
        return Choice(cover, selection, placed, self._file(placed).model or b"", checked)

    def _without_refusals(self, cover: Cover) -> Cover:
        """Leaves each node that the graph kernel throws on to the engine, and splits the model again."""
        for _ in range(_MOST_REFUSALS):
            if not cover.candidates or not (problem := _problem(self._check(cover, cover.candidates))):
                break
            suspects = [each for each in cover.place(cover.candidates) if cover.after_refusal(each, problem)]
            if len(suspects) > 1:  # The message has the node's number, but not its region's.
                suspects = [each for each in suspects if _problem(self._check(cover, [each.candidate])) == problem]
            if not (suspects and (smaller := cover.after_refusal(suspects[0], problem))):
                break
            left = text.count(len(smaller.refused) - len(cover.refused), "node")
            self.progress.note(
                f"Leaving {left} to {self.evaluator.conditions.engine_title}: {text.shortened(problem, 200)}"
            )
            cover = smaller
        return cover

    def _check(self, cover: Cover, names: Sequence[str]) -> ModelTiming:
        return self._run("check", self._checker, cover.place(names), seconds=0, other_samples=self.model.other_samples)

    def _measure(self, cover: Cover, names: Sequence[str]) -> ModelTiming:
        known = len(self._done)
        result = self.time(cover, names, _TRIAL_S)
        if len(self._done) > known:
            self.progress.note(f"With {text.shortened(', '.join(names), 80)}: {speedup_of(result)}")
        return result

    def _confirm(self, cover: Cover, names: Sequence[str]) -> ModelTiming:
        placed = cover.place(names)
        return self._run("confirm", self.evaluator, placed, seconds=_FINAL_S, profile=True, onnx=self.model.content)

    def _run(self, purpose: str, evaluator: FullEvaluator, placed: Sequence[Placed], **changes: object) -> ModelTiming:
        key = purpose, _describe(placed)
        if key not in self._done:
            conversion = self._file(placed)
            kernels = {each.region.kernel_name: each.region.kernel for each in placed}
            job = self.stock.model_copy(update={"tuned": conversion.model, "kernels": kernels, **changes})
            self._done[key] = (
                self.memory.timing(evaluator, job) if conversion.model else not_run(str(conversion.problem))
            )
        return self._done[key]

    def _file(self, placed: Sequence[Placed]) -> Conversion:
        def convert() -> Conversion:
            content = with_rows_flattened(self.model.content, (each.linear for each in placed if each.linear))
            return self.host.tuned_model(content, [each.region for each in placed], self.sandbox)

        return self.memory.conversion(convert, self._model_key, _describe(placed))

    @cached_property
    def _model_key(self) -> str:
        return digest(self.model.content, self.model.sample.model_dump_json(), self.evaluator.conditions.engine_release)

    @cached_property
    def _checker(self) -> FullEvaluator:
        return on_other_threads(self.evaluator)


def _describe(placed: Sequence[Placed]) -> str:
    return digest(*(repr((each.region.kernel.hash, sorted(each.steps), each.origins)) for each in placed))


def _problem(timing: ModelTiming) -> str | None:
    return timing.tuned.problem if timing.tuned else None
