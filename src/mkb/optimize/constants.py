"""Searches the graph kernel's tunables for the device, by timing the whole model with each candidate."""

import math
from dataclasses import dataclass, replace
from functools import partial

from mkb.optimize.selection import LEAST_GAIN
from mkb.optimize.trials import Choice, Trials
from mkb.pipeline.models import ModelTiming, gain
from mkb.reports.search import progress_line
from mkb.tuning.climbing import climb, timed
from mkb.tuning.record import MAX_CANDIDATES, Attempt, Search, SearchBudget
from mkb.tuning.tunables import Values, spelled, tunables_of

# How long a timing may go on if it is not yet precise. They differ, so that no remembered timing serves for both.
_CANDIDATE_S, _REMATCH_S = 3, 5
# Block sizes are worth a few percent, which a timing cannot show if the ends of its interval are this far apart.
_ROUGH = 1.25


def search_constants(trials: Trials, choice: Choice, seconds: float) -> tuple[Choice, Search | None]:
    """Returns the choice with the best values found, and the search if there was anything to search."""
    in_model = seconds and any(each.origins for each in choice.placed)
    if not (in_model and (tunables := tunables_of(choice.cover.kernel))):
        return choice, None
    low, high = (choice.selection.result and choice.selection.result.speedup_bounds) or (1, 1)
    if high / low > _ROUGH:
        return choice, Search(tunables=tunables, ended="too_noisy")
    trials.progress.begin("search", "Tuning the library's constants for this device")
    contest, estimated = _InModel(trials, choice), trials.evaluator.conditions.estimated
    search = climb(
        tunables,
        contest,
        SearchBudget(MAX_CANDIDATES, seconds),
        lambda attempt: trials.progress.note(progress_line(attempt, estimated=estimated)),
    )
    if not (search.improved and search.confirmation):
        return choice, search
    tuned = trials.choose_again(replace(choice.cover, values=search.chosen), choice.selection)
    if tuned.placed:
        return tuned, search
    problem = tuned.selection.dropped[choice.selection.kept[0]]
    failed = search.confirmation.model_copy(update={"outcome": "skipped", "problem": problem})
    return choice, search.model_copy(update={"chosen": {}, "confirmation": failed})


def attempt_from(values: Values, timing: ModelTiming, other: ModelTiming) -> Attempt:
    """Compares two tuned models, each of which was timed in turns with the stock model.

    A speedup also rises when the stock model alone slows down, so a winner's own time must be the shorter too.
    """
    ours, theirs = timing.speedup_bounds, other.speedup_bounds
    if not (ours and theirs and timing.speedup and other.speedup and timing.tuned and other.tuned):
        return Attempt(values=dict(values), outcome="skipped", problem="the model could not be timed")
    ratio = timing.speedup / other.speedup
    margin = math.exp(math.hypot(*(math.log(high / low) / 2 for low, high in (ours, theirs))))
    wins = ratio > max(margin, LEAST_GAIN) and (gain(other.tuned, timing.tuned) or 0) >= LEAST_GAIN
    return Attempt(
        values=dict(values),
        outcome="faster" if wins else "slower" if ratio * margin < 1 else "tied",
        gain=ratio,
        interval=(ratio / margin, ratio * margin) if timing.speedup_interval else None,
    )


@dataclass(frozen=True)
class _InModel:
    trials: Trials
    choice: Choice

    def compare(self, values: Values, best: Values) -> Attempt:
        """The attempt is remembered with its seconds, so a command that resumes has only the rest of its budget."""
        trials, other = self.trials, self._time(best, _CANDIDATE_S)
        key = self.choice.model, trials.model.sample.model_dump_json(), spelled(values), spelled(best)
        measure = partial(timed, partial(self._against, other, values, _CANDIDATE_S))
        return trials.memory.attempt(trials.evaluator, measure, *key)

    def confirm(self, values: Values, original: Values) -> Attempt:
        return timed(lambda: self._against(self._time(original, _REMATCH_S), values, _REMATCH_S))

    def _against(self, other: ModelTiming, values: Values, seconds: float) -> Attempt:
        timing = self._time(values, seconds)
        if flaw := self.trials.rounding.flaw(timing):
            return Attempt(values=dict(values), outcome="skipped", problem=flaw)
        return attempt_from(values, timing, other)

    def _time(self, values: Values, seconds: float) -> ModelTiming:
        return self.trials.time(replace(self.choice.cover, values=values), self.choice.selection.kept, seconds)
