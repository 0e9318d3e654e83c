"""The tables that the terminal and the report's page both show. Every ratio is that of the figures beside it."""

from collections.abc import Callable

from mkb.optimize.outcome import Costs, ModelOutcome, RegionOutcome, SpotOutcome
from mkb.reports import text
from mkb.reports.search import search_table
from mkb.reports.tables import Table, error_title

_MOST_SPOTS, _MOST_LEFT = 15, 10


def tables(outcome: ModelOutcome) -> dict[str, Table]:
    estimated, engine = outcome.conditions.estimated, outcome.conditions.engine_title
    goes = "instructions go" if estimated else "time goes"
    titled = {
        f"Where stock {engine}'s {goes}": _profile(outcome),
        f"Hot spots as tasks, each {'estimated' if estimated else 'timed'} on its own": _attempts(outcome),
        f"Regions: where the {goes} before and after": _regions(outcome),
        "The library's constants": outcome.tuning and search_table(outcome.tuning, estimated=estimated),
        "Nodes that the library's regions cannot hold": _left(outcome),
        f"Stock {engine} with other settings": _settings(outcome),
        "The whole model": _whole(outcome),
    }
    return {title: table for title, table in titled.items() if table and table.rows}


def _whole(outcome: ModelOutcome) -> Table:
    tuned = outcome.status == "faster"

    def row(name: str, before: float | None, after: float | None, show: Callable[[float], str]) -> tuple[str, ...]:
        figures = (text.MISSING if each is None else show(each) for each in (before, after))
        return name, *figures, f"{after / before:.2f}" if before and after else text.MISSING

    rows = [
        row("time", outcome.before_us, outcome.after_us, text.duration),
        row("estimated cycles", outcome.before_cycles, outcome.after_cycles, _whole_number),
        row("file", outcome.file_bytes_before, outcome.file_bytes_after, _size),
        row("peak memory", outcome.peak_bytes_before, outcome.peak_bytes_after, _size),
        row("time to load", outcome.load_us_before, outcome.load_us_after, text.duration),
        row("instructions to load", outcome.load_instructions_before, outcome.load_instructions_after, _whole_number),
        (*row("error", outcome.error_before, outcome.error_after, "{:.1e}".format)[:3], ""),
        (*row("cosine similarity", outcome.cosine_before, outcome.cosine_after, "{:.6f}".format)[:3], ""),
    ]
    rows = [each[: 4 if tuned else 2] for each in rows if each[1] != text.MISSING]
    if outcome.onnxruntime_us:
        rows.insert(1, ("time in ONNX Runtime", text.duration(outcome.onnxruntime_us), *("", "") * tuned))
    return Table(("", "stock", *("tuned", "tuned / stock") * tuned), rows, range(1, 4))


def _whole_number(number: float) -> str:
    return f"{number:,.0f}"


def _size(count: float) -> str:
    return f"{count / 1e6:,.2f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def _regions(outcome: ModelOutcome) -> Table:
    def figures(costs: Costs) -> tuple[str, ...]:
        before, after = costs.before_us or costs.before_instructions, costs.after_us or costs.after_instructions
        ratio = text.speedup(before / after if before and after else None)
        return _profiled(outcome, before), _profiled(outcome, after), ratio

    def row(region: RegionOutcome) -> tuple[str, ...]:
        shapes = text.shortened(", ".join("x".join(map(str, shape)) or "scalar" for shape in region.inputs), 40)
        return (
            text.shortened(region.name, 40),
            region.solver,
            f"{region.nodes}: {region.operators}",
            f"{shapes}, and others" if region.any_shape else f"only {shapes}",
            *figures(region),
            f"{region.fate}: {region.reason}" if region.reason else region.fate,
        )

    rows = list(map(row, outcome.regions))
    if outcome.rest:
        rows.append((f"left to {outcome.conditions.engine_title}", "", "", "", *figures(outcome.rest), ""))
    header = ("place", "from", "nodes", "shapes that it takes", "before", "after", "before / after", "outcome")
    return Table(header, rows, range(4, 7))


def _left(outcome: ModelOutcome) -> Table:
    rows = [(each.operator, str(each.count), text.shortened(each.reason, 160)) for each in outcome.left[:_MOST_LEFT]]
    return Table(("operator", "nodes", "why"), rows, (1,))


def _profile(outcome: ModelOutcome) -> Table:
    shown, rest = outcome.profile[:_MOST_SPOTS], outcome.profile[_MOST_SPOTS:]
    rows = [
        (
            text.shortened(spot.operators, 40),
            text.shortened(spot.shapes or ", ".join(spot.nodes), 60),
            str(len(spot.nodes)),
            *(_profiled(outcome, cost) for cost in (spot.cost, spot.copying_cost)),
            text.percent(spot.share),
        )
        for spot in shown
    ]
    if rest:
        costs = sum(spot.cost for spot in rest), sum(spot.copying_cost for spot in rest)
        places, share = sum(len(spot.nodes) for spot in rest), sum(spot.share for spot in rest)
        rows.append(("the rest", "", str(places), *(_profiled(outcome, cost) for cost in costs), text.percent(share)))
    which = "name" if outcome.status == "needs_onnx" else "shapes"
    amounts = ("instructions", "of them, copying") if outcome.conditions.estimated else ("time", "of it, copying")
    return Table(("operators", which, "places", *amounts, "share"), rows, range(2, 6))


def _profiled(outcome: ModelOutcome, cost: float | None) -> str:
    """Formats a figure in the profile's unit, which on a simulated core is the instruction."""
    if not cost:
        return text.MISSING
    return _whole_number(cost) if outcome.conditions.estimated else text.duration(cost)


def _attempts(outcome: ModelOutcome) -> Table:
    def row(attempt: SpotOutcome) -> tuple[str, ...]:
        figures: tuple[str, ...] = (text.MISSING,) * 4
        if result := attempt.evaluation:
            figures = (
                text.cost(result.kernel_us, result.kernel_cycles),
                text.cost(result.baseline_us, result.baseline_cycles),
                text.speedup(result.speedup),
                text.errors(result.error_share, result.baseline_error_share),
            )
        return (
            text.shortened(attempt.spot.operators, 40),
            text.shortened(attempt.spot.shapes, 60),
            attempt.solver or text.MISSING,
            *figures,
            f"{attempt.fate}: {attempt.reason}" if attempt.fate in ("dropped", "incorrect") else attempt.reason,
        )

    engine, speedup = outcome.conditions.engine_title, "estimated " * outcome.conditions.estimated + "speedup"
    header = ("operators", "shapes", "from", "kernel", engine, speedup, error_title(engine), "outcome")
    # A spot that only a region has taken was never on its own, and the table of regions has its fate.
    alone = (each for each in outcome.attempts if each.evaluation or each.solver != "library")
    return Table(header, list(map(row, alone)), range(3, 7))


def _settings(outcome: ModelOutcome) -> Table:
    rows = [
        (
            str(setting.threads),
            setting.precision,
            "on" if setting.flush_to_zero else "off",
            text.cost(setting.us, setting.cycles),
            text.speedup(setting.speedup),
            setting.problem or (text.MISSING if setting.error is None else f"{setting.error:.1e}"),
        )
        for setting in outcome.settings
    ]
    figures = ("estimated cost", "estimated speedup") if outcome.conditions.estimated else ("time", "speedup")
    return Table(("threads", "precision", "flush-to-zero", *figures, "error"), rows, (0, 3, 4, 5))
