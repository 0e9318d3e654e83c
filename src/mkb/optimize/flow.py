"""Profiles a model, finds kernels for its hot spots, and builds a faster model with them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from mkb.engines.engine import KernelHost
from mkb.errors import MkbError
from mkb.optimize.outcome import ModelOutcome, SpotOutcome
from mkb.optimize.selection import Selection, allowed_error, flawed, select, speedup_of
from mkb.optimize.settings import advice_on, compare_settings
from mkb.optimize.spots import HotSpot, mnn_spots, onnx_spots
from mkb.optimize.tuning import Tuner, Winner
from mkb.pipeline.evaluator import FullEvaluator
from mkb.pipeline.models import ModelJob, ModelTiming, not_run
from mkb.pipeline.shipping import on_other_threads
from mkb.pipeline.user_model import UserModel
from mkb.reports import text
from mkb.system.sandbox import Sandbox

MODEL, EXPORT = "model.mnn", "export"

# How long a timing may go on if it is not yet precise.
_STOCK_S, _TRIAL_S, _FINAL_S = 2, 5, 12


@dataclass(frozen=True)
class Optimized:
    outcome: ModelOutcome
    files: Mapping[str, bytes] = field(default_factory=dict)  # The tuned model and its kernels, by relative path.


@dataclass(frozen=True)
class Optimizer:
    evaluator: FullEvaluator
    host: KernelHost
    sandbox: Sandbox  # Models are converted on this machine, wherever they are run.
    tuner: Tuner
    most_spots: int
    say: Callable[[str], None]

    def optimize(self, model: UserModel) -> Optimized:
        conditions, device = self.evaluator.conditions, self.evaluator.device
        if conditions.timing == "none":
            raise MkbError("bad_option", "an emulated device has no speed to improve; choose another --target")
        self.evaluator.without_estimates()  # A farm that has no device for the check of threads says so now.
        self.say(f"{'Simulating' if conditions.estimated else 'Timing'} and profiling the model in stock MNN")
        job = ModelJob(
            stock=self._converted(model, ()) if model.is_onnx else model.content,
            sample=model.sample,
            api=model.api,
            seconds=_STOCK_S,
            precision="low" if conditions.precision == "fp16" else "fp32",
        )
        first = self._alone(model, job)
        before = first.stock
        times = self._alone(model, job.model_copy(update={"profile": True, "seconds": 0})).stock.operators
        settings = compare_settings(self.evaluator, job, before)
        outcome = partial(
            ModelOutcome,
            model=model.name,
            inputs={tensor.name: tensor.shape for tensor in model.sample.inputs},
            made_up_inputs=model.made_up,
            conditions=conditions,
            before_us=before.us,
            before_cycles=before.cycles,
            noisy=first.noisy,
            settings=settings,
            advice=advice_on(settings, device, conditions.threads, None),
        )
        if before.error is None:
            message = "Tuning needs the ONNX model that this file was converted from, so it was only profiled."
            return Optimized(outcome(status="needs_onnx", message=message, profile=mnn_spots(times)))

        self.say("Tracing it, to make tasks of its hot nodes")
        profile, hot = onnx_spots(model, self.host.outline(job.stock), times, self.most_spots)
        attempts, winners = self._tune(hot)
        allowed = allowed_error(before.error, conditions.precision)
        outcome = partial(
            outcome,
            profile=profile,
            unused_kernels=self.tuner.unused(hot),
            outputs_match=before.error <= allowed,
            error_before=before.error,
            error_allowed=allowed,
        )
        if problem := self.evaluator.hosting_problem():
            message = (
                f"Node by node, kernels are {'estimated to be ' * conditions.estimated}faster than MNN at "
                f"{len(winners)} of {text.count(len(hot), 'hot spot')}. "
                f"Nothing was changed, and the whole-model figure needs MNN's tree: {problem}."
            )
            return Optimized(outcome(status="needs_tree", message=message, attempts=attempts))

        selection = self.choose(model, job, winners, allowed) if winners else Selection()
        outcome = partial(outcome, attempts=[_after(attempt, selection) for attempt in attempts])
        if not (result := selection.result):
            aim = "faster" if before.error <= allowed else "both faster and right"
            makes = "is estimated to make" if conditions.estimated else "makes"
            message = f"No kernel {makes} this model {aim}, so nothing was changed."
            return Optimized(
                outcome(status="unchanged", message=message, after_us=before.us, after_cycles=before.cycles, speedup=1)
            )

        assert result.tuned
        kept = [winner for winner in winners if winner.task.id in selection.kept]
        faster = outcome(
            status="faster",
            message=_success(result, kept),
            before_us=result.stock.us,
            after_us=result.tuned.us,
            before_cycles=result.stock.cycles,
            after_cycles=result.tuned.cycles,
            speedup=result.speedup,
            speedup_interval=result.speedup_interval,
            noisy=first.noisy or result.noisy,
            outputs_match=True,  # Otherwise the kernels would not have been selected.
            error_after=result.tuned.error,
            advice=advice_on(settings, device, conditions.threads, result.speedup),
        )
        export = {f"{EXPORT}/{path}": data for path, data in self.host.export_kernels(kept, device).items()}
        return Optimized(faster, {MODEL: self._converted(model, kept), **export})

    def _converted(self, model: UserModel, kernels: Sequence[Winner]) -> bytes:
        conversion = self.host.convert_model(model.content, kernels, self.sandbox, for_app=True)
        if not conversion.model:
            reason = str(conversion.problem).partition(": ")[2]
            raise MkbError("mnn_cannot_run", f"MNN cannot convert {model.name}: {reason}")
        return conversion.model

    def _tune(self, hot: Sequence[HotSpot]) -> tuple[list[SpotOutcome], list[Winner]]:
        attempts, winners = [], []
        for each in hot:
            attempt, winner = self.tuner.tune(each)
            attempts.append(attempt)
            winners += [winner] if winner else []
            self.say(f"[{len(attempts)}/{len(hot)}] {each.spot.operators} {each.spot.shapes}: {attempt.reason}")
        return attempts, winners

    def _alone(self, model: UserModel, job: ModelJob) -> ModelTiming:
        result = self.evaluator.time_model(job)
        if problem := result.stock.problem:
            raise MkbError("mnn_cannot_run", f"stock MNN cannot run {model.name}: {problem}")
        return result

    def choose(self, model: UserModel, job: ModelJob, winners: Sequence[Winner], allowed: float) -> Selection:
        """Selects the winners that belong in the model.

        `job` is the stock model's job, and `allowed` is the most error that the model's outputs may have.
        """
        by_name = {each.task.id: each for each in sorted(winners, key=lambda each: each.saving)}

        def time_with(names: Sequence[str], *, seconds: float, on: FullEvaluator = self.evaluator) -> ModelTiming:
            chosen = [by_name[name] for name in names]
            conversion = self.host.convert_model(model.content, chosen, self.sandbox)
            if not conversion.model:
                return not_run(str(conversion.problem))
            kernels = {each.kernel_name: each.kernel for each in chosen}
            changes = {"tuned": conversion.model, "kernels": kernels, "seconds": seconds}
            return on.time_model(job.model_copy(update=changes))

        @cache
        def measured(seconds: float, *names: str) -> ModelTiming:
            result = time_with(names, seconds=seconds)
            ratio = text.speedup(result.speedup, estimated=estimated)
            self.say(f"The model with {len(names)} of {len(winners)} spots replaced: {ratio}")
            return result

        def measure(seconds: float, names: Sequence[str]) -> ModelTiming:
            return measured(0 if estimated else seconds, *names)  # An estimate would come out the same again.

        checker = on_other_threads(self.evaluator)
        names, other, estimated = list(by_name), checker.conditions.threads, self.evaluator.conditions.estimated
        self.say(f"Building the winners into the model, and checking it on {other} threads")
        check = partial(time_with, seconds=0, on=checker)
        flaws = flawed(names, check, check(names), allowed)
        unsafe = {name: f"on {other} threads {flaw}" for name, flaw in flaws.items()}
        safe = [name for name in names if name not in unsafe]
        if not safe:
            return Selection(dropped=unsafe)
        selection = select(safe, partial(measure, _TRIAL_S), partial(measure, _FINAL_S), allowed, estimated=estimated)
        return replace(selection, dropped=unsafe | selection.dropped)


def _after(attempt: SpotOutcome, selection: Selection) -> SpotOutcome:
    if attempt.task in selection.kept:
        return attempt.model_copy(update={"fate": "kept", "reason": "in the model"})
    if attempt.task in selection.dropped:
        return attempt.model_copy(update={"fate": "dropped", "reason": selection.dropped[attempt.task]})
    return attempt


def _success(result: ModelTiming, kept: Sequence[Winner]) -> str:
    assert result.tuned
    kernels = text.count(len({each.kernel_name for each in kept}), "kernel")
    places = text.count(sum(len(each.sites) for each in kept), "place")
    before, after = (text.cost(run.us, run.cycles) for run in (result.stock, result.tuned))
    return f"With {kernels} in {places}, the model goes from {before} to {after}: {speedup_of(result)}."
