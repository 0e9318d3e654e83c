"""The paper's loop: a planner and then the Coder work on the last kernel, whatever its verdict was."""

from mkb.solvers.moka.search import Search


def run(search: Search) -> None:
    last = None
    for iteration in search.iterations:
        if not last:
            new = search.write(iteration)
        elif last.evaluation.correct:
            new = search.improve(iteration, last)
        else:
            new = search.repair(iteration, last, search.leader)
        search.settle(new)
        last = new or last
