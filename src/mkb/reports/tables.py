"""The tables and notes that the terminal and the HTML page both show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mkb.reports import text
from mkb.runs.metrics import THRESHOLDS, Metrics, Report, Scored
from mkb.tasks import catalog

_SPEEDS = (*(f"fast_{p}" for p in THRESHOLDS), "geomean", "of limit")
_BEYOND_LIMIT = 1.1  # A lesser excess is within the noise of the measured limit.


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int]


@dataclass(frozen=True)
class ReportGroup:
    """Runs that may be compared."""

    conditions: str
    reports: Sequence[Report]

    def metrics_table(self) -> Table:
        ks = sorted(
            {
                int(k)
                for r in self.reports
                for k, share in r.pass_at_k.items()
                if share is not None and r.settings.samples > 1
            }
        )

        def row(scope: str, report: Report, metrics: Metrics) -> list[str]:
            passes = [text.percent(metrics.pass_at_k.get(str(k))) for k in ks]
            return [scope, *self._run(report.run), str(metrics.tasks), *_scores(metrics), *passes]

        categories = dict.fromkeys(name for report in self.reports for name in report.categories)
        rows = [row(name, r, r.categories[name]) for name in categories for r in self.reports if name in r.categories]
        rows += [row("overall", report, report) for report in self.reports]
        labels = ["category", *self._run("run")]
        header = [*labels, "tasks", *self._score_titles, *(f"pass@{k}" for k in ks)]
        return Table(header, rows, range(len(labels), len(header)))

    def approach_table(self) -> Table | None:
        """Returns the scores and costs of one shot, best of K and MoKA, or None if there is nothing to compare."""
        rows = [
            [
                approach,
                *self._run(report.run),
                *_scores(scored),
                "unknown" if scored.usage.tokens is None else f"{scored.usage.tokens:,}",
                text.dollars(scored.usage.cost_usd),
            ]
            for report in self.reports
            for approach, scored in _approaches(report)
        ]
        labels = ["approach", *self._run("run")]
        header = [*labels, *self._score_titles, "tokens", "cost"]
        worthwhile = len(rows) > 1 and any(report.usage.replies for report in self.reports)
        return Table(header, rows, range(len(labels), len(header))) if worthwhile else None

    def task_table(self) -> Table:
        order = {task: None for report in self.reports for task in (result.id for result in report.results)}
        results = {(result.id, index): result for index, report in enumerate(self.reports) for result in report.results}
        rows = [
            [
                task,
                *self._run(report.run),
                result.status + ", not general" * (result.general is False) + ", noisy" * bool(result.noisy),
                text.errors(result.error_share, result.baseline_error_share),
                text.cost(result.kernel_us, result.kernel_cycles),
                text.cost(result.baseline_us, result.baseline_cycles)
                + (f" ({result.baseline_engine})" if report.conditions.is_best and result.baseline_engine else ""),
                text.speedup(result.speedup, result.speedup_interval),
                text.percent(result.share_of_limit),
            ]
            for task in order
            for index, report in enumerate(self.reports)
            if (result := results.get((task, index)))
        ]
        figures = self._marked("kernel", self.engine, "speedup" if self.estimated else "speedup (95%)", "of limit")
        header = ["task", *self._run("run"), "status", error_title(self.engine), *figures]
        return Table(header, rows, range(len(header) - 5, len(header)))

    def notes(self) -> list[str]:
        notes = [": ".join([*self._run(report.run), note]) for report in self.reports for note in _notes(report)]
        notes += [text.ON_ESTIMATES] * self.estimated
        if any((result.share_of_limit or 0) > _BEYOND_LIMIT for report in self.reports for result in report.results):
            notes.append(text.ON_LIMITS)
        if len({frozenset(result.id for result in report.results) for report in self.reports}) > 1:
            notes.append("These runs cover different tasks, so their shares are not of the same whole.")
        return notes

    def head_to_head(self) -> tuple[int, int, int] | None:
        """Returns the first run's clear wins, ties and clear losses against the second, where both have a speedup."""
        if len(self.reports) != 2:
            return None
        first, second = ({r.id: r.speedup_bounds for r in run.results if r.speedup_bounds} for run in self.reports)
        pairs = [(first[task], second[task]) for task in first.keys() & second.keys()]
        won, lost = sum(a[0] > b[1] for a, b in pairs), sum(b[0] > a[1] for a, b in pairs)
        return (won, len(pairs) - won - lost, lost) if pairs else None

    @property
    def engine(self) -> str:
        return self.reports[0].conditions.engine_title

    @property
    def estimated(self) -> bool:
        return self.reports[0].conditions.estimated

    @property
    def _score_titles(self) -> list[str]:
        return ["CSR", "FCR", *self._marked(*_SPEEDS)]

    def _marked(self, *titles: str) -> list[str]:
        """Returns the titles of columns that hold speeds, marked if the speeds are estimates."""
        return [f"estimated {title}" if self.estimated else title for title in titles]

    def _run(self, cell: str) -> list[str]:
        """Returns the cell that names a run, or no cell if the group has only one run."""
        return [cell] if len(self.reports) > 1 else []


def error_title(engine: str) -> str:
    """Returns the title of a column of `text.errors`."""
    return f"tolerance used ({engine})"


def comparable_groups(reports: Sequence[Report]) -> list[ReportGroup]:
    groups: dict[str, list[Report]] = {}
    for report in reports:
        tasks = f"catalog version {report.catalog_version}" if report.catalog_version else "your own tasks"
        if report.suite not in (None, catalog.OPERATORS.name):
            tasks = f"the {report.suite} suite, {tasks}"
        groups.setdefault(f"{report.settings.target}: {report.conditions}, {tasks}", []).append(report)
    return [ReportGroup(conditions, members) for conditions, members in groups.items()]


def _approaches(report: Report) -> Iterator[tuple[str, Scored]]:
    settings = report.settings
    tries = [f"MoKA, {text.count(settings.iterations, 'iteration')}"] if settings.solver == "moka" else []
    tries += [settings.strategy_title] if tries and settings.strategy_title else []
    tries += [f"best of {settings.samples}"] * (settings.samples > 1)
    if tries:
        yield "one shot", report.first_attempt
    yield ", ".join(tries) or ("one shot" if settings.solver == "oneshot" else settings.solver), report


def _scores(metrics: Metrics) -> list[str]:
    shares = (metrics.csr, metrics.fcr, *metrics.fast_p.values())
    return [*map(text.percent, shares), text.speedup(metrics.geomean_speedup), text.percent(metrics.share_of_limit)]


def _notes(report: Report) -> Iterator[str]:
    usage = report.usage
    if usage.replayed:
        yield (
            f"This is a REPLAY: no model was asked. The replies are model-written, "
            f"recorded from {', '.join(usage.models)}. Compiling, verifying and "
            f"{'estimating' if report.conditions.estimated else 'timing'} were live."
        )
    if report.incomplete:
        fault = next((f" ({record.fault})" for record in report.records if record.fault), "")
        yield (
            f"INCOMPLETE: {text.count(report.incomplete, 'task')} not finished, and counted as missed{fault}. "
            "The run's own command resumes it."
        )
    if report.conditions.timing == "none":
        yield "The device is emulated, so nothing was timed and fast_p says nothing."
    elif report.no_baseline:
        kernels = text.count(report.no_baseline, "correct kernel")
        whose = "" if report.conditions.is_best else f"{report.conditions.engine_title} "
        yield f"{kernels} had no {whose}baseline, which is a miss in fast_p."
    winners = Counter(result.baseline_engine for result in report.results if result.baseline_engine)
    if report.conditions.is_best and winners:
        counts = (f"{name} on {text.count(tasks, 'task')}" for name, tasks in winners.most_common())
        yield f"The fastest engine was {', '.join(counts)}."
    if noisy := sum(bool(result.noisy) for result in report.results):
        yield f"{text.count(noisy, 'timing was', 'timings were')} noisy: other work disturbed the device."
    if usage.tokens is None:
        trials = sum(len(sample.trials) for record in report.records for sample in record.samples)
        yield f"The solver used {text.count(trials, 'evaluation')}. Its tokens and its cost are unknown."
    if usage.filtered:
        yield (
            f"{text.count(usage.filtered, 'try was', 'tries were')} ended by the provider's content filter, "
            "so the scores may understate the model."
        )
    if usage.estimated and not usage.replayed:
        yield f"The tokens of {text.count(usage.estimated, 'reply', 'replies')} are estimates: the server counted none."
    if usage.replies and not usage.replayed:
        yield (
            f"{text.count(usage.replies, 'reply', 'replies')} from {', '.join(usage.models)}, "
            f"{usage.cut_off} cut off at the token limit; "
            f"{usage.prompt_tokens:,} tokens in and {usage.completion_tokens:,} out; "
            f"cost {text.dollars(usage.cost_usd)}."
        )
