"""Profiles a model, covers it with kernels, and builds a faster model with those that gain."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import get_args

from mkb.engines.engine import KernelHost
from mkb.errors import MkbError
from mkb.graphs.isolation import isolated
from mkb.graphs.lowering import Lowered, lower
from mkb.graphs.quantized import QUANTIZING
from mkb.optimize import summary
from mkb.optimize.accuracy import COARSE, FINE, Rounding
from mkb.optimize.clusters import HEAVY
from mkb.optimize.constants import search_constants
from mkb.optimize.cover import Cover, coverable
from mkb.optimize.outcome import ModelOutcome, SpotOutcome, StockSetting
from mkb.optimize.progress import Progress, StepName
from mkb.optimize.resuming import Memory
from mkb.optimize.selection import Selection
from mkb.optimize.settings import advice_on, compare_settings
from mkb.optimize.spots import HotSpot, Survey, Wanted, operator_spots, survey
from mkb.optimize.trials import Choice, Trials
from mkb.optimize.tuning import Tuner, Winner
from mkb.pipeline.divergence import first_wrong_node
from mkb.pipeline.evaluator import FullEvaluator
from mkb.pipeline.models import ModelJob, ModelSample, ModelTiming, OperatorTime
from mkb.pipeline.user_model import UserModel
from mkb.reports import text
from mkb.system.sandbox import Sandbox

EXPORT = "export"

_STOCK_S = 1  # How long a timing of the stock model alone may go on if it is not yet precise.
_TASK_S = 4  # About how long a task's kernel takes to judge.
_LOWERING_S = 1800


@dataclass(frozen=True)
class Optimized:
    outcome: ModelOutcome
    files: Mapping[str, bytes] = field(default_factory=dict)  # The models and the kernels, by relative path.


@dataclass(frozen=True)
class _Stock:
    job: ModelJob
    timing: ModelTiming
    settings: Sequence[StockSetting]
    stall: float | None


def model_files(host: KernelHost) -> tuple[str, str]:
    """Returns the names of the tuned model's file and of the stock model's."""
    return f"model{host.suffix}", f"stock{host.suffix}"


@dataclass(frozen=True)
class Optimizer:
    evaluator: FullEvaluator
    host: KernelHost
    sandbox: Sandbox  # Models are converted on this machine, wherever they are run.
    memory: Memory
    tuner: Tuner
    most_spots: int  # With 0, the model is only profiled.
    tune_seconds: float  # For the search of the library's constants.
    say: Callable[[str], None]

    def optimize(self, model: UserModel) -> Optimized:
        if self.evaluator.conditions.timing == "none":
            raise MkbError("bad_option", "an emulated device has no speed to improve; choose another --target")
        self.evaluator.without_estimates()  # A farm that has no device for the check of threads says so now.
        unhosted = self.evaluator.hosting_problem()
        tuning = bool(self.most_spots and not unhosted)
        steps: Sequence[StepName] = [each for each in get_args(StepName) if each != "search" or self.tune_seconds]
        steps = steps[1:3] if not model.is_onnx else steps if tuning else steps[:5]
        progress = Progress(self.say, steps, len(model.content))
        if "search" in steps:
            progress.expect("search", seconds=self.tune_seconds)

        stock = self._stock(model, progress)
        first, fields = stock.timing.stock, self._about(model, stock)
        if not model.is_onnx:
            message = "Tuning needs the ONNX model that this file was converted from, so it was only profiled."
            fields |= {"status": "needs_onnx", "message": message, "profile": operator_spots(first.operators)}
            return Optimized(self._outcome(fields, stock))

        progress.begin("survey", "Splitting the model into regions, and finding its hot spots")
        graph = isolated(partial(lower, model.content, model.given.samples), _LOWERING_S)
        rounding, rivals = self._rounding(graph), self.tuner.has_rivals
        wanted = Wanted(self.most_spots, blocks=rivals, covered=coverable(graph) if tuning and not rivals else ())
        found = survey(model, self.host.outline(stock.job.stock), first.operators, wanted)
        fields |= {
            "profile": found.profile,
            "unused_kernels": self.tuner.unused(found.hot),
            "outputs_match": not rounding.is_wrong(first),
            "first_wrong_node": self._first_wrong_node(model, stock, rounding),
        }
        cover = Cover(graph, partial(_share, graph, found, first.operators))
        attempts, winners = self._tune(found.hot, cover if tuning else None, progress)
        if unhosted:
            return Optimized(self._outcome(fields | self._without_a_host(attempts, winners, unhosted), stock))

        cover = replace(cover, winners=winners) if tuning else Cover(graph, lambda _: 0)
        trials = Trials(self.evaluator, self.host, self.sandbox, self.memory, progress, model, stock.job, rounding)
        choice = trials.choose(cover) if cover.candidates else Choice(cover, Selection(dropped=cover.unplaced))
        choice, fields["tuning"] = search_constants(trials, choice, self.tune_seconds)
        fields |= summary.verdict(choice, stock.job.stock, stock.timing, rounding, self.evaluator.conditions)
        fields |= summary.places(choice, found, attempts, stock.timing)
        if not choice.placed:
            return Optimized(self._outcome(fields, stock))
        fields["checked_on"] = [_shapes(sample) for sample in (model.sample, *model.other_samples)]
        folder = self.host.app_folder([each.region for each in choice.placed], self.evaluator.device)
        models = dict(zip(model_files(self.host), (choice.model, stock.job.stock), strict=True))
        return Optimized(self._outcome(fields, stock), models | {f"{EXPORT}/{path}": folder[path] for path in folder})

    @property
    def _engine(self) -> str:
        return self.evaluator.conditions.engine_title

    def _stock(self, model: UserModel, progress: Progress) -> _Stock:
        conditions, content = self.evaluator.conditions, model.content
        code = f"{conditions.engine}_cannot_run"
        if model.is_onnx:
            progress.begin("convert", f"Converting the model for {self._engine}")
            convert = partial(self.host.convert_model, model.content, self.sandbox)
            conversion = self.memory.conversion(convert, model.content, conditions.engine_release)
            if not conversion.model:
                reason = str(conversion.problem).partition(": ")[2]
                raise MkbError(code, f"{self._engine} cannot convert {model.name}: {reason}")
            content = conversion.model

        progress.begin("profile", f"{'Simulating' if conditions.estimated else 'Timing'} and profiling the stock model")
        precision = "low" if conditions.precision == "fp16" else "fp32"
        job = ModelJob(stock=content, sample=model.sample, api=model.api, seconds=_STOCK_S, precision=precision)
        profiled = job.model_copy(update={"profile": True, "onnx": model.content if model.is_onnx else b""})
        timing = self.memory.timing(self.evaluator, profiled)
        if timing.stock.problem:
            raise MkbError(code, f"stock {self._engine} cannot run {model.name}: {timing.stock.problem}")
        progress.begin("settings", f"Trying {self._engine}'s other settings")
        others = compare_settings(self.evaluator, self.memory, job, timing.stock, low_too=self.host.has_low_precision)
        return _Stock(job, timing, *others)

    def _about(self, model: UserModel, stock: _Stock) -> summary.Fields:
        """Returns the outcome's fields that are known once the stock model has run."""
        return {
            "model": model.name,
            "inputs": _shapes(model.sample),
            "made_up_inputs": model.made_up,
            "checked_on": [_shapes(model.sample)] * model.is_onnx,
            "noisy": stock.timing.noisy,
            "onnxruntime_us": stock.timing.onnxruntime and stock.timing.onnxruntime.us,
            "subnormal_stall": stock.stall,
            **summary.figures(stock.timing.stock, stock.job.stock, "before"),
        }

    def _outcome(self, fields: summary.Fields, stock: _Stock) -> ModelOutcome:
        conditions, gain = self.evaluator.conditions, fields["speedup"] if fields["status"] == "faster" else None
        advice = advice_on(stock.settings, self._engine, self.evaluator.device, conditions.threads, gain)
        return ModelOutcome(**fields, conditions=conditions, settings=stock.settings, advice=advice)

    def _rounding(self, graph: Lowered) -> Rounding:
        quantized = any(step.operator in QUANTIZING for step in graph.steps.values())
        return COARSE if quantized or self.evaluator.conditions.precision == "fp16" else FINE

    def _first_wrong_node(self, model: UserModel, stock: _Stock, rounding: Rounding) -> str | None:
        if not rounding.is_far_off(stock.timing.stock):
            return None
        run = partial(self.memory.timing, self.evaluator)
        return first_wrong_node(model, stock.job, self.host, run, rounding.node_error)

    def _tune(
        self, hot: Sequence[HotSpot], cover: Cover | None, progress: Progress
    ) -> tuple[list[SpotOutcome], list[Winner]]:
        covered = frozenset().union(*(part.steps for part in cover.regions.values())) if cover else frozenset()
        tasks = sum(bool(each.task) for each in hot)
        progress.expect("spots", seconds=tasks * _TASK_S)
        besides = ", besides MoKA's time" if self.tuner.agent else ""
        progress.begin("spots", f"Trying other kernels on {text.count(tasks, 'hot spot')}", besides)
        attempts, winners = [], []
        for each in hot:
            attempt, winner = self.tuner.tune(each, in_region=all(site.steps <= covered for site in each.sites))
            attempts.append(attempt)
            winners += [winner] if winner else []
            if attempt.evaluation:
                progress.note(f"{text.shortened(f'{each.spot.operators} {each.spot.shapes}', 80)}: {attempt.reason}")
        return attempts, winners

    def _without_a_host(
        self, attempts: Sequence[SpotOutcome], winners: Sequence[Winner], problem: str
    ) -> summary.Fields:
        message = (
            f"Node by node, kernels are {'estimated to be ' * self.evaluator.conditions.estimated}faster than "
            f"{self._engine} at {len(winners)} of {text.count(len(attempts), 'hot spot')}. "
            f"Nothing was changed, and the whole-model figure needs {self._engine}'s tree: {problem}. "
            "If your app can use ONNX Runtime, `--engine onnxruntime` needs no tree."
        )
        return {"status": "needs_tree", "message": message, "attempts": attempts}


def _share(graph: Lowered, found: Survey, times: Sequence[OperatorTime], steps: Collection[str]) -> float:
    """Returns the share of the time in some steps or, where none was traced to a node, of the heavy nodes."""
    if found.owners:
        return found.cost_of(steps, times) / (sum(time.cost for time in times) or 1)
    heavy = [name for name, step in graph.steps.items() if step.operator in HEAVY] or list(graph.steps)
    return sum(name in steps for name in heavy) / len(heavy)


def _shapes(sample: ModelSample) -> dict[str, tuple[int, ...]]:
    return {tensor.name: tensor.shape for tensor in sample.inputs}
