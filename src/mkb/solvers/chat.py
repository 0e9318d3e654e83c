"""The interface for asking a model, whether live or recorded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from mkb.runs.records import AgentRole, Message, Reply, TaskName

Prompt = tuple[Message, ...]


class Cost(NamedTuple):
    tokens: int
    usd: float


# Makes a request, given the most that the request can cost. A farm's meter may wait or refuse, and charges a team.
Meter = Callable[[Cost, Callable[[], Reply]], Reply]


def unmetered(most: Cost, ask: Callable[[], Reply]) -> Reply:
    return ask()


@dataclass(frozen=True)
class Question:
    """A request for one reply.

    `prompts` yields ever shorter forms of the prompt, and is not called if the reply is already recorded.
    """

    task: TaskName
    sample: int
    role: AgentRole
    iteration: int
    attempt: int
    prompts: Callable[[], Iterator[Prompt]]
    meter: Meter = unmetered


class Chat(Protocol):
    def ask(self, question: Question) -> Reply | None:
        """Returns the model's reply, or None if a recording has no such reply."""
