"""Judges a kernel from its build and from what the supervisor observed."""

from collections.abc import Sequence
from functools import partial

from mkb.compiler.build import Build
from mkb.errors import Fault
from mkb.judge import clocks, timing
from mkb.judge.answers import Answers
from mkb.judge.baseline import Baseline
from mkb.judge.estimating import compare_estimates
from mkb.judge.evaluation import Conditions, Evaluation
from mkb.judge.failure import explain
from mkb.targets.observation import CaseObservation, Observation, Side, WorkerStep
from mkb.targets.plan import Plan
from mkb.tasks.hidden import HiddenDraw
from mkb.tasks.precision import at_precision
from mkb.tasks.task import Case, Task


def judge(
    task: Task,
    plan: Plan,
    build: Build,
    observation: Observation | None,
    *,
    kernel_hash: str,
    target: str,
    conditions: Conditions,
    conversion_problem: str | None,
) -> Evaluation:
    """Returns the verdict on a kernel. `observation` is None where there was no binary to run."""
    verdict = partial(
        Evaluation,
        task=task.id,
        task_hash=task.hash,
        catalog_version=task.catalog_version,
        kernel_hash=kernel_hash,
        target=target,
        conditions=conditions,
        seed=plan.seed,
        diagnostics=build.diagnostics,
    )
    if observation is None:
        return verdict(status="rejected" if build.broken_rule else "compile_error", message=build.problem)

    check_started(observation)
    kernel, baseline = observation.cases[0].kernel, observation.cases[0].baseline
    verdict = partial(verdict, printed=kernel.printed, sandbox=kernel.guards.names(), phone=observation.phone)
    if kernel.failure:
        status, what = explain(kernel.failure, plan.timeout_s)
        return verdict(status=status, message=f"{_occasion_of_failure(plan, kernel)}the kernel {what}")
    answers = answers_for(task.case, kernel, plan.hidden)
    wrong, error_share = answers.check(kernel)
    verdict = partial(verdict, error_share=error_share)
    if wrong:
        return verdict(status="wrong_result", message=str(wrong), mismatch=wrong.mismatch)
    if claim := clocks.impossibility(kernel, task.case, plan.threads, observation.clock_tick_ns):
        return verdict(status="rejected", message=f"the kernel {claim}")

    others = (_problem(case, seen, plan) for case, seen in zip(task.other_cases, observation.cases[1:], strict=False))
    general_problem = next(filter(None, others), None) or problem_beyond(plan, kernel, answers)
    general = general_problem is None if task.other_cases or any(each.beyond for each in plan.hidden) else None
    verdict = partial(verdict, status="correct", general=general, general_problem=general_problem)
    verified = _verify_baseline(baseline, answers, plan, conditions.engine_title) if baseline else None
    problem = verified.problem if verified else conversion_problem
    verdict = partial(verdict, baseline_error_share=verified and verified.error_share)
    if conditions.timing == "none":
        return verdict(message="correct; an emulated device gives no speed", baseline_problem=problem)

    trusted, estimated = None if problem else baseline, conditions.timing == "estimated"
    if estimated:
        measured = compare_estimates(kernel, trusted)
    else:
        measured = timing.measure(kernel, trusted, precise=observation.cases[0].precise)
    if (
        plan.work
        and (limits := observation.limits)
        and (cost := measured.get("kernel_us") or measured.get("kernel_cycles"))
    ):
        share, limiter = limits.least_cost(plan.work.flops) / cost, limits.limiter(plan.work.flops)
        verdict = partial(verdict, limits=limits, share_of_limit=share or None, limited_by=limiter)
    if speedup := measured.get("speedup"):
        ratio = f"{'an estimated ' * estimated}{speedup:.2f}"
        return verdict(message=f"correct, and {ratio} times as fast as {conditions.engine_title}", **measured)
    return verdict(message=f"correct, but there is no speedup. {problem}", baseline_problem=problem, **measured)


def judge_baseline(task: Task, plan: Plan, observation: Observation, engine: str) -> Baseline:
    """Judges an engine that ran alone, as `judge` would beside a correct kernel."""
    check_started(observation)
    baseline = observation.cases[0].first
    case = at_precision(task, "fp16" if plan.low_precision else "fp32").case
    answers = Answers(case, [draw for draw in plan.checks() if draw.edge == 0])
    verified = _verify_baseline(baseline, answers, plan, engine)
    if verified.problem:
        return verified
    if baseline.estimate:
        cost: dict[str, object] = {"cycles": baseline.estimate.cycles}
    else:
        cost = {"us": timing.estimate(clocks.inside(baseline), None).kernel_us}
    return verified.model_copy(update=cost | {"operators": timing.operator_shares(baseline)})


def check_started(observation: Observation) -> None:
    """Raises Fault if a worker failed before WorkerStep.LOAD, when neither kernel nor task has had any effect."""
    for side in (side for case in observation.cases for side in (case.kernel, case.baseline)):
        if side and side.failure and side.failure.step < WorkerStep.LOAD:
            reason = side.failure.note or side.printed.strip() or side.failure.ending.name.lower()
            raise Fault("target_failed", f"a worker process did not start: {reason}")


def answers_for(case: Case, kernel: Side, hidden: Sequence[HiddenDraw] = ()) -> Answers:
    """Returns the right answers to the calls that a kernel was given at one shape."""
    return Answers(case, [call.draw for call in kernel.checks if call.draw.edge == 0], hidden)


def problem_beyond(plan: Plan, kernel: Side, answers: Answers) -> str | None:
    """Returns what went wrong on values beyond the stated ranges."""
    if wrong := answers.first_wrong_beyond(kernel):
        return str(wrong)
    if kernel.beyond_failure:
        hidden = [each for each in plan.hidden if each.beyond][len(kernel.beyond)]
        if answers.counts(hidden):
            return f"on {hidden.kind}, the kernel {explain(kernel.beyond_failure, plan.timeout_s)[1]}"
    return None


def _occasion_of_failure(plan: Plan, kernel: Side) -> str:
    """Names the values that a kernel failed on, where they were hidden from its author."""
    unfinished = plan.checks()[len(kernel.checks) :]
    return next((f"on {each.kind}, " for each in plan.hidden if [each.draw] == unfinished[:1]), "")


def _problem(case: Case, seen: CaseObservation, plan: Plan) -> str | None:
    """Returns what went wrong at one of the task's other shapes."""
    if seen.kernel.failure:
        return f"with {case.shapes()}, the kernel {explain(seen.kernel.failure, plan.timeout_s)[1]}"
    wrong = answers_for(case, seen.kernel).check(seen.kernel).wrong
    return f"with {case.shapes()}, {wrong}" if wrong else None


def _verify_baseline(baseline: Side, answers: Answers, plan: Plan, engine: str) -> Baseline:
    if baseline.failure:
        note = baseline.failure.note.removeprefix("threw an exception: ")
        what = note or f"it {explain(baseline.failure, plan.timeout_s)[1]}"
        return Baseline(problem=f"{engine} cannot run this task: {what}")
    wrong, error_share = answers.check(baseline)
    problem = f"{engine}'s own result does not match ONNX Runtime's reference: {wrong.mismatch}" if wrong else None
    return Baseline(problem=problem, error_share=error_share)
