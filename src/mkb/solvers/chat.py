"""The interface for asking a model, whether live or recorded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from mkb.runs.records import AgentRole, Message, Reply, TaskName

Prompt = tuple[Message, ...]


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


class Chat(Protocol):
    def ask(self, question: Question) -> Reply | None:
        """Returns the model's reply, or None if a recording has no such reply."""
