"""A training's folder: its settings, its checkpoints, and the result."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.home import locked
from mkb.judge.evaluation import Conditions

# The learning rate is constant, so a training that is made longer is the one that was that long from the start.
_FREE = {"epochs", "steps", "save_steps"}


class Recipe(Frozen):
    """training.json"""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    method: Literal["lora", "grpo"]
    model: str
    rank: int | None  # None trains all the weights.
    learning_rate: float
    batch: int
    seed: int
    epochs: float
    steps: int | None
    save_steps: int
    split: str | None = None
    data: str = ""  # A hash of the rows.
    max_length: int | None = None
    group: int | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    conditions: Conditions | None = None


@dataclass(frozen=True)
class TrainingFolder:
    path: Path

    @contextmanager
    def start(self, recipe: Recipe) -> Iterator[Path | None]:
        """Gives the checkpoint to resume from, if there is one, and keeps other processes out meanwhile."""
        stored = self.path / "training.json"
        if self.path.exists() and not stored.exists() and (self.path.is_file() or any(self.path.iterdir())):
            raise MkbError("bad_training", f"{self.path} is in use for something else; choose another --out")
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.path, wait=False))
            except BlockingIOError:
                raise MkbError(
                    "run_in_progress",
                    f"another process is training in {self.path}; wait for it, or choose another --out",
                ) from None
            checkpoint = self._last_checkpoint()
            if checkpoint or (self.path / "model").exists():
                _check_same(stored, recipe)
                if not checkpoint:
                    raise MkbError(
                        "bad_training",
                        f"{self.path} has a result but no checkpoint to go on from; choose another --out",
                    )
            with self.replacing(stored.name) as draft:
                draft.write_text(recipe.model_dump_json(indent=1), encoding="utf-8")
            yield checkpoint

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """A path to write a file or a folder to, which takes that name once it is whole."""
        draft, final = self.path / f".{name}.draft", self.path / name
        shutil.rmtree(draft, ignore_errors=True)
        yield draft
        shutil.rmtree(final, ignore_errors=True)
        draft.replace(final)

    def _last_checkpoint(self) -> Path | None:
        """Removes any that a kill left half written, which the trainer would count among those that it keeps."""
        whole = {}
        for path in self.path.glob("checkpoint-[0-9]*"):
            try:
                whole[steps_of(path)] = path
            except (FileNotFoundError, ValueError):
                shutil.rmtree(path)
        return whole[max(whole)] if whole else None


def steps_of(checkpoint: Path) -> int:
    """The trainer writes this file last."""
    return int(json.loads((checkpoint / "trainer_state.json").read_bytes())["global_step"])


def _check_same(stored: Path, wanted: Recipe) -> None:
    try:
        before = Recipe.model_validate_json(stored.read_bytes())
    except ValidationError:
        raise MkbError("bad_training", f"{stored} is damaged, or from a later release; choose another --out") from None
    for name, value in before:
        if name not in _FREE and value != getattr(wanted, name):
            difference = f"{name.replace('_', ' ')} {value}, not {getattr(wanted, name)}"
            raise MkbError(
                "different_training",
                f"{stored.parent} holds a training with {'other data or prompts' if name == 'data' else difference}; "
                "repeat its command to resume it, or choose another --out",
            )
