"""Keeps a population of different approaches, improves the promising ones at once, and drops the beaten.

Each approach's turn is one iteration, so a generation of three uses up three iterations.
"""

import threading
from collections.abc import Sequence

from mkb.runs.records import Trial
from mkb.solvers.moka.approach import Approach
from mkb.solvers.moka.search import AtLimit, Search, lag

_POPULATION = 3
_PATIENCE = 2  # The turns without a gain after which an approach gives way to a new one.
# A young approach is unpolished, so it may lag further behind the leader than one that has had a turn to catch up.
_YOUNG_LAG, _LAG = 2.0, 1.25


def run(search: Search) -> None:
    iterations, first = iter(search.iterations), Approach(search)
    for iteration in iterations:  # There is nothing to differ from until one kernel is correct.
        first.advance(iteration)
        if first.best:
            break
    population, limit = [first], None
    while leader := search.leader:
        population = sorted((each for each in population if _promising(each, leader)), key=lambda a: _lag(a, leader))
        if limit and not population:
            raise limit
        if len(population) < _POPULATION:  # One newcomer at a time, since two with one prompt would be alike.
            population.append(Approach(search, rival=leader, unlike=search.approaches or ["the most direct one"]))
        turns = list(zip(population, iterations, strict=False))
        if not turns:
            return
        search.check_improvable(leader)
        errors = _advance_at_once(turns)
        for approach, iteration in turns:
            if approach.best and approach.best.iteration == iteration:
                search.settle(approach.best)
        for (approach, _), error in zip(turns, errors, strict=True):
            if isinstance(error, AtLimit):
                population.remove(approach)
                limit = error if approach.best and _lag(approach, leader) == 0 else limit
            elif error:
                raise error


def _promising(approach: Approach, leader: Trial) -> bool:
    if approach.failed or _lag(approach, leader) == 0:  # It has a repair left, or it leads.
        return True
    if not approach.best or approach.turns_without_gain >= _PATIENCE:
        return False
    return _lag(approach, leader) <= (_LAG if approach.has_been_revised else _YOUNG_LAG)


def _lag(approach: Approach, leader: Trial) -> float:
    """Returns the approach's cost over the leader's, and 0 for the leader's own approach."""
    if not approach.best:
        return _YOUNG_LAG
    return 0 if approach.best.kernel == leader.kernel else lag(approach.best.evaluation, leader.evaluation)


def _advance_at_once(turns: Sequence[tuple[Approach, int]]) -> list[BaseException | None]:
    """Returns what each turn raised. Every turn is waited for, so that each reply that was paid for is judged."""
    errors: list[BaseException | None] = [None] * len(turns)

    def advance(place: int, approach: Approach, iteration: int) -> None:
        try:
            approach.advance(iteration)
        except BaseException as error:
            errors[place] = error

    # Daemons, unlike an executor's threads, let Ctrl-C end the run while a model is still thinking.
    threads = [threading.Thread(target=advance, args=(place, *turn), daemon=True) for place, turn in enumerate(turns)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return errors
