"""The moves that MoKA's strategies are made of. Each takes one iteration, and returns the trial that it came to."""

import math
from collections.abc import Sequence

from mkb.errors import MkbError
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel
from mkb.pipeline.evaluator import Evaluator
from mkb.runs.ranking import beats, best_variant, leader_of
from mkb.runs.records import Trial, Tuning
from mkb.runs.settings import Settings
from mkb.solvers.moka.memory import attempts_in_words
from mkb.solvers.moka.roles import Candidate, Roles, approach_of
from mkb.solvers.moka.tools.performance import profile_of
from mkb.solvers.solver import TryEnded
from mkb.tuning.record import SearchBudget
from mkb.tuning.search import tune
from mkb.tuning.tunables import tunables_of

# A kernel that lags further than this is not timed with the leader, and is not tuned in the hope that it catches up.
_LAG_WORTH_TIMING, _LAG_WORTH_TUNING = 1.1, 1.25


class AtLimit(TryEnded):
    """The Accelerator sees nothing more to gain from a kernel."""


class Search:
    """One try at a task. Threads may make moves at once, each in an iteration of its own."""

    def __init__(self, roles: Roles, settings: Settings, start: Kernel | None) -> None:
        self.journal, self.start, self.iterations = roles.journal, start, range(1, settings.iterations + 1)
        self._roles, self._tuning_budget = roles, SearchBudget(settings.tune_candidates, seconds=math.inf)
        # Not the journal's trials, which on resuming include those of the iterations to come.
        self._trials: list[Trial] = []

    @property
    def leader(self) -> Trial | None:
        """The best kernel so far, if any is correct."""
        leader = leader_of(self._trials)
        return leader if leader and leader.evaluation.correct else None

    @property
    def has_kernels(self) -> bool:
        return bool(self._trials)

    @property
    def approaches(self) -> list[str]:
        """The approaches that have been tried, as the kernels' authors named them."""
        in_order = sorted(self._trials, key=lambda trial: trial.iteration or 0)
        return list(dict.fromkeys(filter(None, (approach_of(trial.kernel) for trial in in_order))))

    def write(self, iteration: int, rival: Trial | None = None, unlike: Sequence[str] = ()) -> Trial | None:
        """Judges a new kernel, which is timed with `rival` and is to differ from the approaches `unlike`."""
        kernel = self.start if self.start and iteration == 1 else self._roles.write(iteration, unlike=unlike)
        return self.judge(iteration, kernel, rival) if kernel else None

    def repair(self, iteration: int, failed: Trial, parent: Trial | None) -> Trial | None:
        base = self._candidate(failed)
        debug = self._roles.correct if failed.evaluation.compiled else self._roles.repair
        kernel = self._roles.revise(base, debug(iteration, base))
        return self._judge_all(iteration, [kernel] if kernel else [], failed, parent)

    def improve(self, iteration: int, base: Trial) -> Trial | None:
        """Judges every variant of an acceleration, and returns the best. Raises TryEnded if nothing can be gained."""
        self.check_improvable(base)
        revision = self._roles.improve(iteration, self._candidate(base), profile_of(self.journal.task, base.evaluation))
        if revision.at_limit:
            reason = " ".join(str(revision.plan.content["at_limit"]).split()).rstrip(".")
            raise AtLimit(f"the Accelerator says that the kernel is at its limit: {reason}")
        return self._judge_all(iteration, revision.kernels, base, base)

    def tune(self, trial: Trial) -> Trial | None:
        """Returns a correct kernel with better values for its tunables, if a search is worth making and finds some."""
        if not self._worth_tuning(trial):
            return None

        def search(evaluator: Evaluator) -> tuple[Kernel, Evaluation, Tuning]:
            tuned = tune(self.journal.task, trial.kernel, trial.evaluation, evaluator, self._tuning_budget)
            attempts = attempts_in_words(tuned)
            tuning = Tuning(start=trial.kernel.hash, tried=len(tuned.tried), values=tuned.chosen, attempts=attempts)
            return tuned.kernel, tuned.evaluation, tuning

        self._trials.append(tuned := self.journal.tune(trial, search))
        return tuned if tuned.kernel != trial.kernel else None

    def judge(self, iteration: int | None, kernel: Kernel, parent: Trial | None, tuning: Tuning | None = None) -> Trial:
        self._trials.append(trial := self.journal.judge(kernel, parent.kernel if parent else None, iteration, tuning))
        return trial

    def better(self, challenger: Trial, holder: Trial | None) -> Trial:
        """Returns the challenger if it beats the holder, after timing the two in turns if that is needed to tell."""
        if not holder:
            return challenger
        if challenger.kernel == holder.kernel:
            return holder
        undecided = beats(challenger.evaluation, holder.evaluation) is None
        if undecided and lag(challenger.evaluation, holder.evaluation) < _LAG_WORTH_TIMING:
            challenger = self.judge(challenger.iteration, challenger.kernel, holder)
        return challenger if beats(challenger.evaluation, holder.evaluation) else holder

    def settle(self, trial: Trial | None) -> None:
        """Lets a kernel that was not built on the leader challenge the leader of its own and earlier iterations."""
        if trial and trial.iteration and trial.evaluation.correct:
            so_far = [each for each in self._trials if (each.iteration or 0) <= trial.iteration]
            self.better(trial, leader_of(so_far))

    def check_timed(self) -> None:
        if self.journal.conditions.timing == "none":
            raise TryEnded("it is correct, and an emulated device has no speed to improve")

    def check_improvable(self, trial: Trial) -> None:
        self.check_timed()
        if (profile := profile_of(self.journal.task, trial.evaluation)).at_limit:
            share = "an estimated " * self.journal.conditions.estimated + f"{profile.share_of_limit:.0%}"
            raise TryEnded(f"stopped at {share} of what the hardware allows")

    def trial_of(self, kernel_hash: str) -> Trial | None:
        return next((trial for trial in self._trials if trial.kernel.hash == kernel_hash), None)

    def place_of(self, trial: Trial) -> int:
        return [each.id for each in self.journal.sample.trials].index(trial.id)

    def _candidate(self, trial: Trial) -> Candidate:
        return Candidate(self.place_of(trial), trial.kernel, trial.evaluation)

    def _judge_all(self, iteration: int, kernels: Sequence[Kernel], base: Trial, parent: Trial | None) -> Trial | None:
        whole = [_with_headers(kernel, base.kernel) for kernel in kernels] if self.start else kernels
        return best_variant([self.judge(iteration, kernel, parent) for kernel in whole])

    def _worth_tuning(self, trial: Trial) -> bool:
        evaluation, over = trial.evaluation, trial.evaluation.over_parent
        if not (self._tuning_budget.candidates and evaluation.kernel_cost) or trial.kernel == self.start:
            return False
        if (over and 1 / over.gain > _LAG_WORTH_TUNING) or profile_of(self.journal.task, evaluation).at_limit:
            return False
        try:
            return bool(tunables_of(trial.kernel))
        except MkbError:  # A bad declaration is only a comment, and the kernel is as good without it.
            return False


def lag(mine: Evaluation, theirs: Evaluation) -> float:
    """Returns one correct kernel's cost over another's: as timed in turns, or else the lower of two rough ratios."""
    if mine.over_parent and mine.over_parent.parent_hash == theirs.kernel_hash:
        return 1 / mine.over_parent.gain
    if theirs.over_parent and theirs.over_parent.parent_hash == mine.kernel_hash:
        return theirs.over_parent.gain
    ratios = ((mine.kernel_cost, theirs.kernel_cost), (theirs.speedup, mine.speedup))
    return min((above / below for above, below in ratios if above and below), default=1)


def _with_headers(revised: Kernel, base: Kernel) -> Kernel:
    """Returns the revised kernel with the base's headers, since a reply holds only the files that it changes."""
    headers = {name: text for name, text in base.files.items() if name not in base.sources}
    return Kernel(files={**headers, **revised.files})
