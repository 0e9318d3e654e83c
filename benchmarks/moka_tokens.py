"""Counts the tokens of MoKA's rounds of acceleration in runs. Run: python -m benchmarks.moka_tokens RUN [RUN ...]

A round is every request of an iteration that the Accelerator planned, second requests included. A round in which it
only says to stop is left out. Prompts and replies are counted with one tokenizer, OpenAI's o200k, whichever model
answered. So a cache's discount does not count, and nor does reasoning that a provider keeps to itself.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from mkb.runs.folder import RunFolder
from mkb.runs.history import iterations_of
from mkb.runs.records import Sample
from mkb.solvers.providers.loading import litellm


@dataclass(frozen=True)
class Round:
    prompt: float
    reply: float

    @property
    def total(self) -> float:
        return self.prompt + self.reply


def tokens(text: str) -> int:
    return int(litellm().token_counter(model="gpt-4o", text=text))


def rounds_of(sample: Sample) -> list[Round]:
    plans = (iteration.plan for iteration in iterations_of(sample))
    numbers = [
        plan.iteration for plan in plans if plan and plan.role == "accelerator" and "at_limit" not in plan.content
    ]
    asked = ([reply for reply in sample.replies if reply.iteration == number] for number in numbers)
    return [
        Round(
            prompt=sum(tokens(message.content) for reply in replies for message in reply.prompt),
            reply=sum(tokens(reply.text) for reply in replies),
        )
        for replies in asked
    ]


def rounds_by_task(run: RunFolder) -> dict[str, list[Round]]:
    records = map(run.record, run.manifest().tasks)
    rounds = {record.task.id: [each for sample in record.samples for each in rounds_of(sample)] for record in records}
    return {task: own for task, own in rounds.items() if own}


def mean(rounds: list[Round]) -> Round:
    return Round(fmean(each.prompt for each in rounds), fmean(each.reply for each in rounds))


def row(label: str, rounds: list[Round]) -> str:
    cells = (
        f"{each.prompt:,.0f} + {each.reply:,.0f} = {each.total:,.0f} ({each.total / rounds[0].total:.2f})"
        for each in rounds
    )
    return f"| {label} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    paths = parser.parse_args().runs
    runs = [rounds_by_task(RunFolder(path)) for path in paths]
    means = {task: [mean(run[task]) for run in runs] for task in runs[0] if all(task in run for run in runs)}
    if not means:
        parser.error("no task has a round of acceleration in every one of these runs")

    print("The mean round, as prompt + reply = total, and in brackets the total over the first run's.\n")
    print(f"| Task | {' | '.join(map(str, paths))} |\n{'| --- ' * (len(paths) + 1)}|")
    for task, rounds in means.items():
        print(row(task, rounds))
    print(row("Mean of the tasks", [mean(list(column)) for column in zip(*means.values(), strict=True)]))
    print(f"| Rounds | {' | '.join(str(sum(len(run[task]) for task in means)) for run in runs)} |")


if __name__ == "__main__":
    main()
