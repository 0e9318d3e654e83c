"""From a model to its profile, to kernels for its hot spots, to a faster model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from mkb.errors import MkbError
from mkb.export.judging import other_threads
from mkb.mnn.model_file import read_outline
from mkb.optimize.model import Model
from mkb.optimize.outcome import ModelOutcome, SpotOutcome
from mkb.optimize.race import Race, RaceResult, not_run
from mkb.optimize.selection import Selection, allowed_error, flawed, select
from mkb.optimize.settings import advice_on, compare_settings
from mkb.optimize.spots import HotSpot, mnn_spots, onnx_spots
from mkb.optimize.track import Track
from mkb.optimize.tuned import Workshop
from mkb.optimize.tuning import Tuner, Winner
from mkb.reports import text

# How long a timing may go on if it is not yet precise.
_SURVEY_S, _TRIAL_S, _FINAL_S = 2, 5, 12


@dataclass(frozen=True)
class Optimized:
    outcome: ModelOutcome
    files: Mapping[str, bytes] = field(default_factory=dict)  # The tuned model and its kernels, by relative path.


@dataclass(frozen=True)
class Optimizer:
    track: Track
    workshop: Workshop
    tuner: Tuner
    most_spots: int
    say: Callable[[str], None]

    def optimize(self, model: Model) -> Optimized:
        conditions, device = self.track.evaluator.conditions, self.track.evaluator.device
        if conditions.emulated:
            raise MkbError("bad_option", "an emulated device has no speed to improve; choose another --target")
        self.say("Timing and profiling the model in stock MNN")
        race = Race(stock=self.workshop.stock(model), sample=model.sample, seconds=_SURVEY_S)
        first = self._alone(model, race)
        before = first.stock
        times = self._alone(model, race.model_copy(update={"profile": True, "seconds": 0})).stock.operators
        settings = compare_settings(self.track, race, before)
        assert before.us
        outcome = partial(
            ModelOutcome,
            model=model.name,
            inputs={tensor.name: tensor.shape for tensor in model.sample.inputs},
            made_up_inputs=model.made_up,
            conditions=conditions,
            before_us=before.us,
            noisy=first.noisy,
            settings=settings,
            advice=advice_on(settings, device, conditions.threads, None),
        )
        if before.error is None:
            message = "Tuning needs the ONNX model that this file was converted from, so it was only profiled."
            return Optimized(outcome(status="needs_onnx", message=message, profile=mnn_spots(times)))

        self.say("Tracing it, to make tasks of its hot nodes")
        profile, hot = onnx_spots(model, read_outline(race.stock), times, self.most_spots)
        attempts, winners = self._tune(hot)
        allowed = allowed_error(before.error)
        outcome = partial(
            outcome,
            profile=profile,
            unused_kernels=self.tuner.unused(hot),
            outputs_match=before.error <= allowed,
            error_before=before.error,
            error_allowed=allowed,
        )
        if problem := self.track.tree_problem():
            message = (
                f"Node by node, kernels are faster than MNN at {len(winners)} of {text.count(len(hot), 'hot spot')}. "
                f"Nothing was changed, and the whole-model figure needs MNN's tree: {problem}."
            )
            return Optimized(outcome(status="needs_tree", message=message, attempts=attempts))

        selection = self.choose(model, race, winners, allowed) if winners else Selection()
        outcome = partial(outcome, attempts=[_after(attempt, selection) for attempt in attempts])
        if not (result := selection.result):
            aim = "faster" if before.error <= allowed else "both faster and right"
            message = f"No kernel makes this model {aim}, so nothing was changed."
            return Optimized(outcome(status="unchanged", message=message, after_us=before.us, speedup=1))

        assert result.tuned and result.stock.us
        kept = [winner for winner in winners if winner.task.id in selection.kept]
        faster = outcome(
            status="faster",
            message=_success(result, kept),
            before_us=result.stock.us,
            after_us=result.tuned.us,
            speedup=result.speedup,
            speedup_interval=result.speedup_interval,
            noisy=first.noisy or result.noisy,
            outputs_match=True,  # Or it would not have been selected.
            error_after=result.tuned.error,
            advice=advice_on(settings, device, conditions.threads, result.speedup),
        )
        return Optimized(faster, self.workshop.files(model, kept, device))

    def _tune(self, hot: Sequence[HotSpot]) -> tuple[list[SpotOutcome], list[Winner]]:
        attempts, winners = [], []
        for each in hot:
            attempt, winner = self.tuner.tune(each)
            attempts.append(attempt)
            winners += [winner] if winner else []
            self.say(f"[{len(attempts)}/{len(hot)}] {each.spot.operators} {each.spot.shapes}: {attempt.reason}")
        return attempts, winners

    def _alone(self, model: Model, race: Race) -> RaceResult:
        result = self._run(race)
        if problem := result.stock.problem:
            if model.control_flow:
                problem += f". A session cannot run {model.control_flow} nodes; export the model without control flow"
            raise MkbError("mnn_cannot_run", f"stock MNN cannot run {model.name}: {problem}")
        return result

    def choose(self, model: Model, race: Race, winners: Sequence[Winner], allowed: float) -> Selection:
        """Those that belong in the model. `race` is the stock model's, and `allowed` the most error in its outputs."""
        by_name = {each.task.id: each for each in sorted(winners, key=lambda each: each.saving_us)}

        def enter(names: Sequence[str], *, seconds: float, threads: int | None = None) -> RaceResult:
            chosen = [by_name[name] for name in names]
            conversion = self.workshop.tuned(model, chosen)
            if not conversion.model:
                return not_run(str(conversion.problem))
            kernels = {each.kernel_name: each.kernel for each in chosen}
            entry = {"tuned": conversion.model, "kernels": kernels, "seconds": seconds}
            return self._run(race.model_copy(update=entry), threads)

        def measure(seconds: float, names: Sequence[str]) -> RaceResult:
            result = enter(names, seconds=seconds)
            self.say(f"The model with {len(names)} of {len(winners)} spots replaced: {text.speedup(result.speedup)}")
            return result

        # An app chooses its own number of threads.
        names, other = list(by_name), other_threads(self.track.evaluator.conditions.threads)
        self.say(f"Building the winners into the model, and checking it on {other} threads")
        check = partial(enter, seconds=0, threads=other)
        flaws = flawed(names, check, check(names), allowed)
        unsafe = {name: f"on {other} threads {flaw}" for name, flaw in flaws.items()}
        safe = [name for name in names if name not in unsafe]
        if not safe:
            return Selection(dropped=unsafe)
        selection = select(safe, partial(measure, _TRIAL_S), partial(measure, _FINAL_S), allowed)
        return replace(selection, dropped=unsafe | selection.dropped)

    def _run(self, race: Race, threads: int | None = None) -> RaceResult:
        return self.track.run(race, threads or self.track.evaluator.conditions.threads)


def _after(attempt: SpotOutcome, selection: Selection) -> SpotOutcome:
    if attempt.task in selection.kept:
        return attempt.model_copy(update={"fate": "kept", "reason": "in the model"})
    if attempt.task in selection.dropped:
        return attempt.model_copy(update={"fate": "dropped", "reason": selection.dropped[attempt.task]})
    return attempt


def _success(result: RaceResult, kept: Sequence[Winner]) -> str:
    assert result.tuned
    kernels = text.count(len({each.kernel_name for each in kept}), "kernel")
    places = text.count(sum(len(each.sites) for each in kept), "place")
    return (
        f"With {kernels} in {places}, the model goes from {text.duration(result.stock.us)} to "
        f"{text.duration(result.tuned.us)}: {text.speedup(result.speedup, result.speedup_interval)}."
    )
