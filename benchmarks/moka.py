"""Draws tasks for MoKA, and measures what its iterations gained over its first kernels.

    python benchmarks/moka.py draw 8 --suite blocks --seed 1
    python benchmarks/moka.py compare runs/best runs/paper runs/evolve

`compare` times each task's best kernel afresh, in turns with the first correct kernel of the same try, so that neither
the luck of the search nor a disturbed engine counts as a gain. Run it on a quiet machine.
"""

import argparse
import random
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mkb import LocalEvaluator, load_task
from mkb.pipeline.options import Options
from mkb.reports import text
from mkb.runs.folder import RunFolder
from mkb.runs.history import iterations_of
from mkb.runs.metrics import usage
from mkb.runs.records import TaskRecord, Trial
from mkb.tasks import catalog


@dataclass(frozen=True)
class Gain:
    over_first: float | None = None
    interval: tuple[float, float] | None = None
    over_engine: float | None = None
    note: str = ""


def draw(count: int, suite: str, seed: int) -> list[str]:
    return sorted(random.Random(seed).sample(sorted(catalog.listings(catalog.suite_named(suite))), count))


def first_correct(record: TaskRecord, best: Trial) -> Trial:
    """Returns the first correct kernel, as it was written, of the try that the best kernel came from."""
    sample = next(each for each in record.samples if any(trial.kernel == best.kernel for trial in each.trials))
    written = (trial for iteration in iterations_of(sample) for trial in iteration.variants)
    return next(trial for trial in written if trial.evaluation.correct)


def measure(record: TaskRecord, evaluator: LocalEvaluator) -> Gain:
    if not (record.done and record.best and record.best.evaluation.correct):
        return Gain(note="no correct kernel" if record.done else "not finished")
    task, best, first = load_task(record.task.id), record.best.kernel, first_correct(record, record.best).kernel
    if task.hash != record.task.hash:
        return Gain(note="the task has changed")
    evaluation = evaluator.evaluate(task, best, parent=None if best == first else first)
    if not evaluation.correct:
        return Gain(note=f"now {evaluation.status}")
    if best == first:
        return Gain(1.0, None, evaluation.speedup, "the first kernel stayed the best")
    if not (over := evaluation.over_parent):
        return Gain(over_engine=evaluation.speedup, note="the first kernel could not be timed")
    return Gain(over.gain, over.interval, evaluation.speedup, "noisy" * bool(evaluation.noisy))


def compare(folder: RunFolder) -> None:
    manifest = folder.manifest()
    settings, records = manifest.settings, [folder.record(task) for task in manifest.tasks]
    evaluator = LocalEvaluator(Options.of(**settings.model_dump(include=set(Options.model_fields))))
    print(f"\n{folder.name}: {settings.strategy}, {text.count(settings.iterations, 'iteration')}")
    print(evaluator.conditions)
    print(_row("task", "over the first kernel", "over the engine", "requests", "tokens in", "tokens out"))
    gains = []
    for record in records:
        gains.append(gain := measure(record, evaluator))
        figures = text.speedup(gain.over_first, gain.interval), text.speedup(gain.over_engine)
        print(_row(record.task.id, *figures, *_spent([record])), gain.note, flush=True)
    means = _mean(gain.over_first for gain in gains), _mean(gain.over_engine for gain in gains)
    print(_row("geometric mean, and sums", *means, *_spent(records)))


def _mean(ratios: Iterable[float | None]) -> str:
    known = list(filter(None, ratios))
    return f"{text.speedup(statistics.geometric_mean(known))} of {len(known)}" if known else text.MISSING


def _spent(records: Iterable[TaskRecord]) -> list[str]:
    spent = usage(records)
    return [f"{count:,}" for count in (spent.replies, spent.prompt_tokens, spent.completion_tokens)]


def _row(*cells: str) -> str:
    return "{:36} {:>22} {:>16} {:>9} {:>10} {:>11}".format(*cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    drawing = commands.add_parser("draw", help="print the ids of tasks drawn from a suite")
    drawing.add_argument("count", type=int)
    drawing.add_argument("--suite", default="blocks", choices=catalog.SUITES)
    drawing.add_argument("--seed", type=int, default=1)
    comparing = commands.add_parser("compare", help="measure the gains of runs on tasks of the catalog")
    comparing.add_argument("runs", nargs="+", type=Path)
    asked = parser.parse_args()
    if asked.command == "compare":
        for path in asked.runs:
            compare(RunFolder(path))
    elif 1 <= asked.count <= (size := len(catalog.listings(catalog.suite_named(asked.suite)))):
        print(*draw(asked.count, asked.suite, asked.seed))
    else:
        parser.error(f"the {asked.suite} suite has {size} tasks, so draw 1 to {size}")


if __name__ == "__main__":
    main()
