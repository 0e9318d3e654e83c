"""Builds on the best kernel so far, which a revision replaces only by beating it beyond noise."""

from mkb.solvers.moka.approach import Approach
from mkb.solvers.moka.search import Search


def run(search: Search) -> None:
    approach = Approach(search)
    for iteration in search.iterations:
        approach.advance(iteration)
