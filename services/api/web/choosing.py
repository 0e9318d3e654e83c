"""Finds the board that a visitor wants, and the boards that are one choice away from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends

from mkb.farm.boards.board import find_board, list_boards
from mkb.farm.boards.schema import Board
from mkb.farm.storage.database import Transaction
from mkb.reports import text
from mkb.tasks import catalog


def _threads(board: Board) -> str:
    cores = board.conditions.cores
    return text.count(board.conditions.threads, "thread") + (f" on {cores}" if cores else "")


# When one choice forces others to change, the facets that come first are the last to give way.
FACETS: dict[str, Callable[[Board], str]] = {
    "Release": lambda board: "earlier" if board.closed else "current",
    "Suite": lambda board: board.suite,
    "Device": lambda board: board.conditions.device,
    "Precision": lambda board: board.conditions.precision,
    "Engine": lambda board: board.conditions.engine_title,
    "Threads": _threads,
    "Form": lambda board: board.conditions.form,
    "ISA": lambda board: board.conditions.isa,
    "Compiler": lambda board: board.conditions.compiler,
}


@dataclass(frozen=True)
class BoardWish:
    """What an address says of its board: the board's id, or some of its conditions under their options' names."""

    board: str | None = None
    suite: str | None = None
    device: str | None = None
    precision: str | None = None
    engine: str | None = None
    threads: int | None = None
    form: str | None = None
    isa: str | None = None

    def admits(self, board: Board) -> bool:
        has = dict(board.conditions) | {"board": board.id, "suite": board.suite}
        return all(not value or has[name] == value for name, value in vars(self).items())


Wished = Annotated[BoardWish, Depends()]


@dataclass(frozen=True)
class Choice:
    """A value of one facet, with the nearest board that has the value."""

    value: str
    board: Board
    also: list[str]  # The values that other facets must take with it.


def choose_board(tx: Transaction, wish: BoardWish) -> tuple[Board | None, list[Board]]:
    """Returns the main board of those that fit the wish, and the list of all boards.

    If the wish names a board of another suite, that suite's nearest board stands in for it.
    """
    suite = wish.suite and catalog.suite_named(wish.suite).name
    boards = list_boards(tx)
    if wish.board:
        named = find_board(tx, wish.board)
        return _nearest(named, [board for board in boards if board.suite == (suite or named.suite)]), boards
    return next(filter(wish.admits, boards), None), boards


def facets_around(board: Board, boards: list[Board]) -> Iterator[tuple[str, str, list[Choice]]]:
    """Yields each facet in which the boards differ, with the board's own value and every choice."""
    for name, value_of in FACETS.items():
        choices = []
        for value in sorted(set(map(value_of, boards)), key=lambda value: (len(value) * (name == "Threads"), value)):
            other = min((each for each in boards if value_of(each) == value), key=lambda each: _distance(board, each))
            also = [_worded(key, of(other)) for key, of in FACETS.items() if key != name and of(other) != of(board)]
            choices.append(Choice(value, other, also))
        if len(choices) > 1:
            yield name, value_of(board), choices


def _nearest(board: Board, boards: list[Board]) -> Board | None:
    return min(boards, key=lambda other: _distance(board, other), default=None)


def _distance(board: Board, other: Board) -> list[bool]:
    return [*(value_of(board) != value_of(other) for value_of in FACETS.values()), board.id != other.id]


def _worded(facet: str, value: str) -> str:
    return {"Release": f"the {value} release", "Form": f"{value} form", "ISA": f"{value} ISA"}.get(facet, value)
