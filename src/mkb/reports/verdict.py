"""Formats an evaluation as `mkb eval` prints it, and as `mkb mcp` answers with it."""

import textwrap
from collections.abc import Collection

from mkb.judge.evaluation import EngineResult, Evaluation
from mkb.judge.findings import Findings, Place
from mkb.kernels.kernel import Kernel
from mkb.reports.text import count, duration, percent, speedup
from mkb.targets.loops.hot_loop import HotLoop

_ENDINGS = {"precise": "until within 2%", "time_limit": "until the time limit"}


def describe(result: Evaluation, kernel: Kernel, findings: Findings | None, *, without: Collection[str] = ()) -> str:
    lines = [f"{result.task}: {result.status}"]
    if result.compiled and not result.correct:
        lines.append(f"  {result.message}")
    for diagnostic in result.diagnostics:
        lines.append(f"  {diagnostic}")
        if diagnostic.line:
            source = kernel.files[diagnostic.file].split("\n")[diagnostic.line - 1 : diagnostic.line]
            lines += [f"    | {line.strip()[:200]}" for line in source]
        lines += [f"    note: {note}" for note in diagnostic.notes]
    lines += [f"  {remark.file}:{remark.line}: {remark.message}" for remark in (findings.remarks if findings else ())]

    shares = ", ".join(f"{name} {share:.0%}" for name, share in (result.baseline_operators or {}).items())
    baseline = _cost(result.baseline_us, result.baseline_cycles, result.baseline_instructions)
    estimate = result.kernel_estimate
    loop = estimate.hot_loop if estimate else findings and findings.hot_loop
    general = {
        True: "yes",
        False: f"no: {result.general_problem}",
        None: "not tried, as the task has no other shapes or values",
    }
    others = [each for each in result.baselines if result.conditions.is_best and each.engine != result.baseline_engine]
    width = max(8, len(result.engine_title), *(len(each.title) for each in others))
    winner = ", the fastest engine" * result.conditions.is_best
    missing = None if others else result.baseline_problem
    facts = {
        "pattern": result.mismatch and result.mismatch.pattern,
        "cause": findings
        and (findings.crash or (findings.sanitizer_problem and f"not known, as {findings.sanitizer_problem}")),
        "kernel": _cost(result.kernel_us, result.kernel_cycles, result.kernel_instructions),
        result.engine_title: baseline + f" ({shares})" * bool(shares) + winner if baseline else missing,
        **{each.title: _beside(each) for each in others},
        "speedup": result.speedup and speedup(result.speedup, result.speedup_interval, estimated=bool(estimate)),
        "parent": _over_parent(result),
        "limit": result.share_of_limit
        and f"{'an estimated ' * bool(estimate)}{percent(result.share_of_limit)} of what {result.limited_by} allows",
        "bound": estimate and str(estimate),
        **(_places(findings, kernel, width) if findings else {}),
        "hot loop": loop and _hot_loop(loop, width, listed=bool(findings)),
        "error": _errors(result),
        "timing": _timing(result),
        "mean": _means(result),
        "prepare": _prepare(result),
        "general": result.correct and general[result.general],
        "printed": textwrap.indent(result.printed[:1000].strip(), " " * (width + 3)).strip(),
        "seed": result.compiled and str(result.seed),
        "on": str(result.conditions),
    }
    return "\n".join(
        lines + [f"  {name:<{width}} {fact}" for name, fact in facts.items() if fact and name not in without]
    )


def _cost(us: float | None, cycles: int | None, instructions: int | None) -> str | None:
    if cycles:
        return f"{cycles:,} cycles (estimated), {instructions:,} instructions"
    return duration(us) if us else None


def _beside(engine: EngineResult) -> str | None:
    if not engine.speedup:
        return engine.problem
    cost = f"{engine.cycles:,} cycles (estimated)" if engine.cycles else duration(engine.us)
    return f"{cost}; the kernel's speedup over it is {speedup(engine.speedup)}"


def _over_parent(result: Evaluation) -> str | None:
    if not (found := result.over_parent):
        return result.parent_problem and f"not compared: {result.parent_problem}"
    estimated = result.conditions.estimated
    cost = f"{found.parent_cost:,.0f} cycles (estimated)" if estimated else duration(found.parent_cost)
    outcome = "a gain" if found.wins else "a loss" if found.loses else "a tie"
    gain = speedup(found.gain, None if estimated else found.interval, estimated=estimated)
    return f"{cost}; the kernel's speedup over it is {gain}, which is {outcome}"


def _hot_loop(loop: HotLoop, width: int, *, listed: bool) -> str:
    if not loop.sampled:
        return f"\n{' ' * (width + 5)}".join([str(loop), *(loop.instructions if listed else ())])
    about = [f"{loop.where}: " * bool(loop.where) + f"{loop}; {count(loop.spills, 'spill')}"]
    about += [f"(not analysed: {loop.not_analysed})"] * bool(loop.not_analysed)
    return f"\n{' ' * (width + 5)}".join([*about, *loop.assembly.splitlines()])


def _places(findings: Findings, kernel: Kernel, width: int) -> dict[str, str | None]:
    def told(place: Place) -> str:
        source = kernel.files[place.file].split("\n")[place.line - 1 : place.line] if place.file and place.line else []
        return " | ".join([str(place), *(line.strip()[:80] for line in source)])

    titles = {"command": "commands", "function": "inside", "line": "lines", "outside": "outside"}
    listed = {title: [told(each) for each in findings.places if each.kind == kind] for kind, title in titles.items()}
    problem = findings.profile_problem and f"none, as {findings.profile_problem}"
    return {"profile": problem, **{title: f"\n{' ' * (width + 3)}".join(lines) for title, lines in listed.items()}}


def _errors(result: Evaluation) -> str | None:
    if not result.correct or result.error_share is None:
        return None
    theirs = result.baseline_error_share
    beside = f" ({result.engine_title} {theirs:.1%})" if theirs is not None else ""
    return f"at worst {result.error_share:.1%} of the tolerance{beside}"


def _timing(result: Evaluation) -> str | None:
    if not result.sampling_ended or not result.timed_calls:
        return None
    noise = "; the machine was noisy" if result.noisy else ""
    return f"median of {count(result.timed_calls, 'call')}, sampled {_ENDINGS[result.sampling_ended]}{noise}"


def _means(result: Evaluation) -> str | None:
    if not result.mean_calls:
        return None
    times = _beside_engine(result, result.kernel_mean_us, result.baseline_mean_us)
    return f"{times}, over {count(result.mean_calls, 'call')}"


def _prepare(result: Evaluation) -> str | None:
    return _beside_engine(result, result.prepare_us, result.baseline_prepare_us) if result.prepare_us else None


def _beside_engine(result: Evaluation, kernel_us: float | None, baseline_us: float | None) -> str:
    return duration(kernel_us) + (f" ({result.engine_title} {duration(baseline_us)})" if baseline_us else "")
