"""Follows a recording of any strategy, and judges its kernels anew.

Times differ from the recording's, so a search would choose other kernels to build on, and the recorded edits would not
fit them. So a replay takes each kernel as it was recorded, with its tuned values, and decides only which is best.
"""

from collections import Counter

from mkb.runs.history import Iteration, iterations_of
from mkb.runs.records import AgentRole, Sample, Trial
from mkb.solvers.journal import Journal
from mkb.solvers.moka.search import Search
from mkb.solvers.replay import Replay
from mkb.solvers.solver import TryEnded


def run(search: Search, replay: Replay) -> None:
    journal = search.journal
    sample = replay.sample(journal.task.id, journal.index)
    recorded = {iteration.number: iteration for iteration in iterations_of(sample)}
    last = max((*recorded, *(reply.iteration for reply in sample.replies)), default=0)
    for number in search.iterations[:last]:
        if search.leader:
            search.check_timed()
        if search.start and number == 1:
            search.write(number)
            continue
        _repeat_replies(journal, replay, sample, number)
        if number in recorded:
            _repeat_kernels(search, recorded[number])
    if last <= len(search.iterations):
        replay.check_finished(journal.task.id)
        if sample.ending or last < len(search.iterations):
            raise TryEnded("the recording ends here" + (f" ({sample.ending})" if sample.ending else ""))


def _repeat_replies(journal: Journal, replay: Replay, sample: Sample, number: int) -> None:
    attempts: Counter[AgentRole] = Counter()
    for reply in sample.replies:
        if reply.iteration == number:
            journal.ask(replay, reply.role, number, lambda: iter(()), attempts[reply.role])
            attempts[reply.role] += 1


def _repeat_kernels(search: Search, iteration: Iteration) -> None:
    journal = search.journal
    if iteration.plan and iteration.base and (base := search.trial_of(iteration.base.kernel.hash)):
        journal.note(iteration.plan.model_copy(update={"base": search.place_of(base)}))
    for old in (*iteration.variants, *filter(None, [iteration.tuned])):
        if journal.conditions.form == "mnn" and old.kernel.form != "mnn":
            raise TryEnded("the recorded kernel is not an MNN operator")
        search.settle(search.judge(iteration.number, old.kernel, _parent(search, old), old.tuning))


def _parent(search: Search, old: Trial) -> Trial | None:
    """Returns the kernel that a recorded kernel was timed with, if that is correct here, or else the best so far."""
    over = old.evaluation.over_parent
    parent = search.trial_of(over.parent_hash) if over else None
    return parent if parent and parent.evaluation.correct else search.leader
