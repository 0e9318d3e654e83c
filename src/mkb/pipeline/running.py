"""The device stage: runs a build on the device, and judges what was observed."""

import logging
from dataclasses import replace
from pathlib import Path

from mkb.compiler.device import Device
from mkb.compiler.listing import Listing
from mkb.compiler.toolchain import instruction_sets
from mkb.engines.registry import engine_named
from mkb.errors import Fault
from mkb.frozen import digest
from mkb.judge.baseline import Baseline, cache_state, fastest
from mkb.judge.best import against_best
from mkb.judge.crash import read_crash
from mkb.judge.evaluation import JUDGE_VERSION, Comparison, EngineResult, Evaluation
from mkb.judge.findings import Findings
from mkb.judge.parent import compare_cycles, compare_times
from mkb.judge.verdict import answers_for, check_started, judge, judge_baseline
from mkb.pipeline.building import Built
from mkb.pipeline.conditions import as_kernels_see, conditions_of
from mkb.pipeline.model_results import result_of
from mkb.pipeline.models import ModelJob, ModelTiming
from mkb.pipeline.profiling import analysed, with_profile
from mkb.system.home import cached
from mkb.system.sandbox import ALL_GUARDS, Guard
from mkb.targets.observation import Observation
from mkb.targets.plan import Peer, Plan
from mkb.targets.registry import open_target
from mkb.targets.sampling import BUDGET_NS
from mkb.targets.target import Target
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Task
from mkb.tasks.work import work_of

_SIMULATION_SLOWDOWN = 10
_BASELINE_BUDGET_NS = BUDGET_NS // 4  # The fewest repetitions do.
_SAMPLED_STEPS, _SAMPLING_NS = 6, 1_500_000_000  # A step takes 50 ms, or one call. Slow calls get fewer steps.
_SAFE_SHARE = 0.8  # An evaluation verifies more draws than a trial, and its worst error is a little greater.

_log = logging.getLogger(__name__)


class _EngineFailed(Exception):
    pass


class DeviceStage:
    def __init__(self, target: str | Target = "host", required: Guard = ALL_GUARDS) -> None:
        self._target = open_target(target, required) if isinstance(target, str) else target
        self._required = required
        self.target, self.device = self._target.name, self._target.device

    def evaluate(self, task: Task, built: Built, seed: int, *, budget_ns: int = BUDGET_NS) -> Evaluation:
        """Judges a kernel and then, in another run, compares it with its parent, which so cannot sway the verdict."""
        task = at_precision(task, built.options.precision)
        alone = built.with_parts(parent=b"", parent_assignments=b"") if built.parent_hash else built
        evaluation = self._judge(task, alone, seed, budget_ns)
        if not built.parent_hash or not evaluation.correct:
            return evaluation
        found = self._compare(task.model_copy(update={"other_cases": ()}), built, evaluation, budget_ns)
        return evaluation.model_copy(update={"parent_problem" if isinstance(found, str) else "over_parent": found})

    def _judge(self, task: Task, built: Built, seed: int, budget_ns: int) -> Evaluation:
        if built.beside_each:
            return self._beside_each(task, built, seed, budget_ns)
        built = self.with_right_baseline(task, built)
        plan = self.fitted(replace(plan_for(task, built, seed), budget_ns=budget_ns))
        observation = self.observe(plan, built) if built.build.binary else None
        return verdict_on(task, plan, built, observation, self.target, self.device)

    def _beside_each(self, task: Task, built: Built, seed: int, budget_ns: int) -> Evaluation:
        """Judges the kernel in full beside each engine, so that no timing goes without the checks."""
        results = []
        for each in built.beside_each:
            results.append(self._judge(task, each, seed, budget_ns))
            if not results[-1].correct:
                break
            task = task.model_copy(update={"other_cases": ()})
        device = self.device.model_copy(update={"engines": tuple(each.options.engine for each in built.beside_each)})
        best = against_best(results, conditions_of(device, built.options, built.compiler))
        allowed = tuple(instruction_sets(as_kernels_see(device, built.options)))
        return best.model_copy(update={"task_hash": results[0].task_hash, "instruction_sets": allowed})

    def _compare(self, task: Task, built: Built, evaluation: Evaluation, budget_ns: int) -> Comparison | str:
        """Returns the kernel's gain over its parent, or why there is none."""
        binary, parent_hash = built.build.binary, built.parent_hash
        assert binary
        assert parent_hash
        if self.device.timing == "none":
            return "an emulated device gives no speed"
        if not binary.parent:
            return f"the parent does not build in the {built.options.form} form under these options"
        built = self.with_right_baseline(task, built.with_one_engine())
        if self.device.timing == "estimated":
            parent = built.with_parts(
                kernel=binary.parent, assignments=binary.parent_assignments or binary.assignments, parent=b""
            )
            no_engine = built.conversion.model_copy(update={"model": None})
            parent = parent.model_copy(update={"kernel_hash": parent_hash, "conversion": no_engine})
            return compare_cycles(evaluation, self._judge(task, parent, evaluation.seed, budget_ns=0))
        plan = plan_for(task, built, evaluation.seed)
        plan = replace(plan, hidden=(), edges=False, work=None, profiles=0, budget_ns=budget_ns)
        observation = self.observe(plan, built.with_parts(parent=binary.parent))
        return compare_times(task.case, plan, observation, parent_hash)

    def baseline(self, task: Task, built: Built, seed: int, *, budget_ns: int = _BASELINE_BUDGET_NS) -> Baseline:
        """Verifies and times the engine alone, and finds the hardware's limits unless there is no budget."""
        if built.beside_each:
            return fastest([self.baseline(task, each, seed, budget_ns=budget_ns) for each in built.beside_each])
        task, title = at_precision(task, built.options.precision), engine_named(built.options.engine).title
        built, work, timing = self.with_right_baseline(task, built), work_of(task), self.device.timing
        plan = replace(plan_for(task, built, seed), cases=[task.case], hidden=(), edges=False, budget_ns=budget_ns)
        found, observation = Baseline(problem=built.conversion.problem), self.observe(plan, built)
        if built.conversion.model:
            found = judge_baseline(task, self.fitted(plan), observation, title)
        facts: dict[str, object] = {"engine_title": title}
        if timing == "none":
            return found.model_copy(update=facts | {"us": None, "operators": None})
        facts["cache_state"] = cache_state(work.bytes, self.device.cache_bytes, estimated=timing == "estimated")
        if limits := observation.limits:
            least, limiter = limits.least_cost(work.flops), limits.limiter(work.flops)
            facts |= {"limits": limits, "least_cost": least or None, "limited_by": limiter}
        return found.model_copy(update=facts)

    def with_right_baseline(self, task: Task, built: Built) -> Built:
        """Returns the build with the engine's fastest model that is safely right here, or else with its most exact."""
        if not built.conversion.fallbacks:
            return built
        first = built.conversion.model_copy(update={"fallbacks": ()})
        *faster, last = (built.model_copy(update={"conversion": each}) for each in (first, *built.conversion.fallbacks))
        return next((each for each in faster if self._error_share(task, each) <= _SAFE_SHARE), last)

    def _error_share(self, task: Task, built: Built) -> float:
        """Returns the engine's worst error on a few fixed draws, as a share of the tolerance."""
        case = at_precision(task, built.options.precision).case
        alone = built.with_parts(kernel=b"", assignments=b"", parent=b"")
        plan = replace(plan_for(task, alone, seed=0), cases=[case], hidden=(), kernel_may_pack=False, checks_only=True)

        def measure(folder: Path) -> None:
            side = self.observe(plan, alone).cases[0].first
            if side.failure:
                raise _EngineFailed
            (folder / "share").write_text(str(answers_for(case, side).check(side).error_share))

        settings = (self.device.model_dump_json(), built.options.precision, str(plan.threads), repr(case.tolerance))
        key = digest(*settings, task.hash, built.conversion.model or b"", str(JUDGE_VERSION))
        try:
            return float((cached("baseline-errors", key, measure) / "share").read_text())
        except _EngineFailed:  # Not a reason to time a slower model. The evaluation will report it, if it recurs.
            return 0

    def examine(self, task: Task, built: Built, seed: int, findings: Findings) -> Findings:
        """Adds to the findings where a listed kernel's time goes, or else where a sanitized kernel crashes."""
        binary = built.build.binary
        assert binary
        plan = replace(plan_for(task, built, seed), checks_only=True)
        if not binary.listing:
            return _with_crash(findings, self.observe(plan, built), binary.kernel, built.files)
        plan = replace(plan, sampled=True, hidden=(), edges=False, profiles=_SAMPLED_STEPS, budget_ns=_SAMPLING_NS)
        observation = self.observe(replace(plan, work=None), built)
        check_started(observation)
        listing = Listing.model_validate_json(binary.listing)
        findings = with_profile(findings, observation.cases[0].kernel, listing, plan.timeout_s)
        loop = findings.hot_loop and analysed(findings.hot_loop, self.device, self._required)
        return findings.model_copy(update={"hot_loop": loop})

    def time_model(self, job: ModelJob, built: Built, peer: Peer | None = None) -> ModelTiming:
        plan = self.fitted(replace(job.plan(built.options, len(built.conversion.model or b"")), peer=peer))
        if self.device.timing == "none":  # A model that a simulator can run must not time out where it is only checked.
            plan = replace(plan, timeout_s=plan.timeout_s * _SIMULATION_SLOWDOWN * plan.threads)
        # On a farm the models come with the build, and the job has neither.
        has_tuned = bool(built.build.binary and built.build.binary.tuned)
        return result_of(job, plan, self.observe(plan, built), self.device.timing, has_tuned=has_tuned)

    def observe(self, plan: Plan, built: Built) -> Observation:
        binary = built.build.binary
        assert binary, "what did not compile never reaches a device"
        local = binary.baseline_runner and self.device.system != "android"
        libraries = engine_named(built.options.engine).libraries(self.device.platform) if local else {}
        return self._target.run(self.fitted(plan), binary, built.conversion.model, libraries)

    def fitted(self, plan: Plan) -> Plan:
        """Returns the plan as this device carries it out. A simulator counts calls, and is given longer for each."""
        if self.device.timing != "estimated" or plan.traced:
            return plan
        return replace(
            plan, traced=True, timeout_s=plan.timeout_s * _SIMULATION_SLOWDOWN, profiles=min(plan.profiles, 1)
        )


def _with_crash(findings: Findings, observation: Observation, library: bytes, files: tuple[str, ...]) -> Findings:
    try:
        check_started(observation)
    except Fault as fault:
        problem = f"AddressSanitizer does not run on the device, which needs the builder's libasan: {fault}"
        _log.warning("%s", problem)
        return findings.model_copy(update={"sanitizer_problem": problem})
    failure = observation.cases[0].kernel.failure
    return findings.model_copy(update={"crash": read_crash(failure.note, library, files) if failure else None})


def plan_for(task: Task, built: Built, seed: int) -> Plan:
    options = built.options
    task = at_precision(task, options.precision)
    plan = Plan.for_task(task, seed, options.threads, options.timeout)
    return replace(
        plan,
        work=work_of(task),
        packed=built.conversion.packed,
        kernel_may_pack=options.form == "mnn",
        low_precision=options.precision == "fp16",
    )


def verdict_on(
    task: Task, plan: Plan, built: Built, observation: Observation | None, target: str, device: Device
) -> Evaluation:
    """Judges a kernel. A kernel that did not compile has no observation, and can be judged without the device."""
    evaluation = judge(
        at_precision(task, built.options.precision),
        plan,
        built.build,
        observation,
        kernel_hash=built.kernel_hash,
        target=target,
        conditions=conditions_of(device, built.options, built.compiler),
        conversion_problem=built.conversion.problem,
    )
    allowed = tuple(instruction_sets(as_kernels_see(device, built.options)))
    baselines = (_engine_result(evaluation, built.options.engine, device),) if evaluation.correct else ()
    over = built.options.engine if evaluation.speedup else None
    return evaluation.model_copy(update={"instruction_sets": allowed, "baselines": baselines, "baseline_engine": over})


def _engine_result(evaluation: Evaluation, name: str, device: Device) -> EngineResult:
    engine = engine_named(name)
    return EngineResult(
        engine=name,
        title=engine.title,
        instruction_sets=tuple(instruction_sets(device.within_avx2() if engine.avx2_at_most else device)),
        us=evaluation.baseline_us,
        cycles=evaluation.baseline_cycles,
        speedup=evaluation.speedup,
        problem=evaluation.baseline_problem,
    )
