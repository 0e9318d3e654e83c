"""The built-in solvers. Each is named by its module, since importing a solver can take seconds."""

from typing import NamedTuple


class Registered(NamedTuple):
    location: str  # A class whose `factory(settings)` returns a MakeSolver.
    asks_a_model: bool


SOLVERS = {
    "library": Registered("mkb.solvers.library:LibrarySolver", asks_a_model=False),
    "oneshot": Registered("mkb.solvers.oneshot:OneShot", asks_a_model=True),
    "moka": Registered("mkb.solvers.moka.agent:Moka", asks_a_model=True),
}
SOLVER_USAGE = f"{', '.join(SOLVERS)}, folder:DIR or module:Class"


def asks_a_model(solver: str) -> bool:
    return solver in SOLVERS and SOLVERS[solver].asks_a_model
