"""Which of a try's kernels is the best. MoKA's search, a run's result and its report all follow this one rule.

Speedups over the engine from two evaluations also differ by whatever disturbed the engine. So where two kernels were
timed in turns with each other, only that timing counts.
"""

from collections.abc import Iterable

from mkb.judge.evaluation import Evaluation
from mkb.runs.records import Trial


def beats(challenger: Evaluation, holder: Evaluation) -> bool | None:
    """Returns whether a kernel takes another's place, or None if it was timed only with a third kernel."""
    mine, theirs = challenger.over_parent, holder.over_parent
    if not (mine and holder.correct):
        return challenger.rank > holder.rank
    if mine.parent_hash == holder.kernel_hash:
        return mine.wins
    if theirs and theirs.wins and theirs.parent_hash == mine.parent_hash:  # Two revisions of one kernel.
        return mine.wins and mine.gain > theirs.gain
    return None


def takes_the_lead(trial: Trial, leader: Trial | None) -> bool:
    if not leader:
        return True
    if trial.tuning and trial.tuning.start == trial.kernel.hash:
        return False
    verdict = beats(trial.evaluation, leader.evaluation)
    if verdict is None and trial.iteration is None:  # Unlike MoKA, this solver may never time the two together.
        return trial.evaluation.rank > leader.evaluation.rank
    return bool(verdict)


def leader_of(trials: Iterable[Trial]) -> Trial | None:
    """Returns the best of one try's trials. Iterations that ran at once are taken by number, not as they ended."""
    leader = None
    for trial in sorted(trials, key=lambda trial: trial.iteration or 0):
        leader = trial if takes_the_lead(trial, leader) else leader
    return leader


def best_variant(variants: Iterable[Trial]) -> Trial | None:
    """Returns the best of the kernels in one reply, whether or not it beats their parent."""

    def merit(trial: Trial) -> tuple[object, ...]:
        evaluation, over = trial.evaluation, trial.evaluation.over_parent
        return evaluation.correct, (over.wins, over.gain) if over else (False, 0), evaluation.rank

    return max(variants, key=merit, default=None)
