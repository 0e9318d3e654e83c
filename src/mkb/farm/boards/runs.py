"""Enters an ended run on its leaderboard, under the run's model and solver."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import delete

from mkb.farm.boards.board import board_for, is_adapted
from mkb.farm.boards.scorecard import score, tasks_of
from mkb.farm.boards.tables import RunScoreRow
from mkb.farm.storage import documents
from mkb.farm.storage.database import Transaction
from mkb.farm.storage.run_store import StoredRun, request_of
from mkb.farm.storage.tables import JobRow
from mkb.kernels.copies import is_from_library
from mkb.runs.metrics import Outcome, usage
from mkb.runs.records import Manifest, Trial


@dataclass(frozen=True)
class RunEntry:
    """A run's outcomes and cost.

    A run's records can be large, so they are read before the transaction that stores the scores.
    """

    job: JobRow
    manifest: Manifest
    outcomes: dict[str, Outcome]
    cost_usd: float | None

    @classmethod
    def read(cls, tx: Transaction, job: JobRow) -> Self | None:
        """Returns the run's entry, or None if nothing in the run ranks.

        A run whose solver stayed with its client never ranks, since the farm cannot know what wrote the kernels.
        """
        request = request_of(job)
        if request.solver == "client" or not job.handover:
            return None
        run = StoredRun(tx, job)
        manifest = run.manifest()
        listed = tasks_of(manifest.suite, manifest.catalog_version)
        # Tasks are matched by the requested ids, since an upload may have the name of a task in the catalog.
        asked = zip(request.tasks or (), manifest.tasks, strict=False)
        records = [run.record(task) for task_id, task in asked if task_id == task.id and task_id in listed]
        outcomes = {
            record.task.id: _outcome(record.task.id, record.best)
            for record in records
            if record.done and (not record.best or _ranks(record.best, manifest))
        }
        return cls(job, manifest, outcomes, usage(records).cost_usd) if outcomes else None

    def store(self, tx: Transaction) -> None:
        if not (board := board_for(tx, self.manifest.suite, self.manifest.catalog_version, self.manifest.conditions)):
            return
        request, scorecard = request_of(self.job), score(board.suite, board.catalog_version, self.outcomes)
        if request.resumes:  # This run holds all the steps of the resumed run, and their cost.
            tx.execute(delete(RunScoreRow).where(RunScoreRow.board == board.id, RunScoreRow.run == request.resumes))
        row = RunScoreRow(
            board=board.id,
            run=self.job.id,
            team_id=self.job.team_id,
            solver=request.approach,
            model=" + ".join(sorted(request.models)) or None,
            cost_usd=self.cost_usd,
            scorecard=documents.dump(scorecard),
            fast_1=scorecard.overall.fast_p["1.0"],
            fcr=scorecard.overall.fcr,
        )
        tx.merge(row)


def _ranks(best: Trial, manifest: Manifest) -> bool:
    # A run that went on through an upgrade has results under other conditions than its board's.
    return best.evaluation.conditions == manifest.conditions and not is_adapted(best.kernel, best.evaluation)


def _outcome(task: str, best: Trial | None) -> Outcome:
    if not best:
        return Outcome(compiled=False)
    found = best.evaluation
    library = found.correct and is_from_library(best.kernel, task)
    return Outcome(
        found.compiled,
        found.correct,
        found.speedup,
        found.speedup_interval,
        library,
        bool(found.noisy),
        found.share_of_limit,
    )
