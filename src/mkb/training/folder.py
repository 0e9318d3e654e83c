"""A training's folder: its settings, its checkpoints, and the result."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.judge.evaluation import Conditions
from mkb.system.files import write_file, writing
from mkb.system.locks import claimed

_RECIPE = "training.json"
# Settings that may change on resuming. The learning rate is constant, so extending a training gives the same result
# as asking for the longer training from the start.
_FREE = {"epochs", "steps", "save_steps"}


class Recipe(Frozen):
    """The settings and data that decide a training's result."""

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
        """Yields the checkpoint to resume from, or None, and locks other processes out meanwhile."""
        _check_whole_model(Path(recipe.model))
        _check_lineage(recipe)
        stored = self.path / _RECIPE
        if self.path.exists() and not stored.exists() and (self.path.is_file() or any(self.path.iterdir())):
            raise MkbError("bad_training", f"{self.path} is in use for something else; choose another --out")
        with claimed(self.path, "training"), writing(self.path):
            checkpoint = self._last_checkpoint()
            if checkpoint or (self.path / "model").exists():
                _check_same(stored, recipe)
                if not checkpoint:
                    raise MkbError(
                        "bad_training",
                        f"{self.path} has a result but no checkpoint to go on from; choose another --out",
                    )
            write_file(stored, recipe.model_dump_json(indent=1))
            yield checkpoint

    def _last_checkpoint(self) -> Path | None:
        """Returns the latest whole checkpoint, if any.

        Removes checkpoints that a kill left half written, which the trainer would count toward the number it keeps.
        """
        whole = {}
        for path in self.path.glob("checkpoint-[0-9]*"):
            try:
                whole[steps_of(path)] = path
            except (FileNotFoundError, ValueError):
                shutil.rmtree(path)
        return whole[max(whole)] if whole else None


def steps_of(checkpoint: Path) -> int:
    """Returns a checkpoint's step, from the file that the trainer writes last, so a partial checkpoint raises."""
    return int(json.loads((checkpoint / "trainer_state.json").read_bytes())["global_step"])


def _check_whole_model(model: Path) -> None:
    """Checks that a path in a training's folder is a finished model.

    A result that is not there yet would be taken for a name on Hugging Face, and fetched.
    """
    if (model / _RECIPE).exists():
        raise MkbError("bad_model", f"{model} is a training's folder; its result is {model / 'model'}")
    in_training = (model.parent / _RECIPE).exists() and (model.is_dir() or model.name == "model")
    if in_training and not (model / "config.json").exists():
        raise MkbError(
            "bad_model",
            f"{model} holds no whole model; the training leaves one in {model.parent / 'model'} when it has finished",
        )


def _check_lineage(recipe: Recipe) -> None:
    """Checks that the starting model was not trained on another split, which would have shown it the test tasks."""
    earlier = Path(recipe.model).absolute().parent / _RECIPE
    if Path(recipe.model).is_dir() and earlier.exists() and recipe.split not in (None, "none"):
        split = _read(earlier).split
        if split not in (None, recipe.split):
            raise MkbError(
                "bad_model",
                f"{recipe.model} was trained with --split {split}, and may have seen the test side of --split "
                f"{recipe.split}; use one split throughout",
            )


def _read(path: Path) -> Recipe:
    try:
        return Recipe.model_validate_json(path.read_bytes())
    except ValidationError:
        raise MkbError("bad_training", f"{path} is damaged, or from a later release; restore it, or upgrade") from None


def _check_same(stored: Path, wanted: Recipe) -> None:
    for name, value in _read(stored):
        if name not in _FREE and value != getattr(wanted, name):
            difference = f"{name.replace('_', ' ')} {value}, not {getattr(wanted, name)}"
            raise MkbError(
                "different_training",
                f"{stored.parent} holds a training with {'other data or prompts' if name == 'data' else difference}; "
                "repeat its command to resume it, or choose another --out",
            )
