"""Supervised fine-tuning of an adapter."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from mkb.errors import MkbError
from mkb.frozen import Frozen, digest
from mkb.runs.records import Message
from mkb.training import fitting
from mkb.training.dialogue import Messages
from mkb.training.folder import Recipe, TrainingFolder


class _Line(Frozen):
    """A row in chat or in Alpaca form."""

    messages: tuple[Message, ...] = ()
    instruction: str = ""
    input: str = ""
    output: str = ""
    split: str | None = None

    def conversation(self) -> Messages:
        if self.instruction and self.output:
            question = f"{self.instruction}\n\n{self.input}" if self.input else self.instruction
            return [{"role": "user", "content": question}, {"role": "assistant", "content": self.output}]
        return [message.model_dump() for message in self.messages]


@dataclass(frozen=True)
class Examples:
    conversations: list[Messages]
    split: str | None  # None if no row names a split.


def read_examples(paths: Sequence[Path]) -> Examples:
    """Returns the distinct conversations in the files. A data set's folder stands for its alpaca.jsonl."""
    lines = [line for path in paths for line in _lines(path / "alpaca.jsonl" if path.is_dir() else path)]
    if not lines:
        raise MkbError("bad_data", f"there are no rows in {', '.join(map(str, paths))}")
    splits = sorted({line.split for line in lines if line.split})
    if len(splits) > 1:
        raise MkbError(
            "bad_data",
            f"the data was made with --split {' and --split '.join(splits)}, so one part holds the other's test "
            "tasks; make it all with one split",
        )
    distinct = {json.dumps(conversation): conversation for conversation in map(_Line.conversation, lines)}
    return Examples(list(distinct.values()), splits[0] if splits else None)


def train_lora(examples: Examples, recipe: Recipe, folder: TrainingFolder) -> fitting.TrainingResult:
    fitting.require_extra()
    recipe = recipe.model_copy(update={"split": examples.split, "data": digest(json.dumps(examples.conversations))})
    with folder.start(recipe) as checkpoint:
        from datasets import Dataset
        from transformers import set_seed
        from trl import SFTConfig, SFTTrainer

        tokenizer, context = fitting.open_model(recipe.model)
        # Cutting an example short would teach kernels that never end.
        limit = min(filter(None, (recipe.max_length, context)))
        lengths = [fitting.token_count(tokenizer, each) for each in examples.conversations]
        kept = [each for each, length in zip(examples.conversations, lengths, strict=True) if length <= limit]
        if not kept:
            raise MkbError(
                "bad_data",
                f"the shortest example has {min(lengths)} tokens, and the limit is {limit}; "
                + ("use a model with a longer context" if limit == context else "raise --max-length"),
            )
        set_seed(recipe.seed)
        trainer = SFTTrainer(
            model=fitting.load_weights(recipe),
            args=SFTConfig(**fitting.trainer_settings(recipe, folder), max_length=None, completion_only_loss=True),
            train_dataset=Dataset.from_list([{"prompt": each[:-1], "completion": each[-1:]} for each in kept]),
            processing_class=tokenizer,
            peft_config=fitting.adapter_config(recipe),
        )
        return fitting.fit(trainer, recipe, folder, checkpoint, too_long=len(lengths) - len(kept))


def _lines(path: Path) -> Iterator[_Line]:
    if not path.is_file():
        raise MkbError("bad_data", f"there is no {path}; `mkb dataset` makes the data")
    with path.open("rb") as file:
        for number, text in enumerate(file, 1):
            if not text.strip():
                continue
            try:
                line = _Line.model_validate_json(text.removeprefix(b"\xef\xbb\xbf"))
            except ValidationError as error:
                first = error.errors()[0]
                problem = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
                raise MkbError("bad_data", f"{path}:{number}: {problem}") from None
            if [message["role"] for message in line.conversation()[-2:]] != ["user", "assistant"]:
                raise MkbError(
                    "bad_data",
                    f"{path}:{number}: a row needs `instruction` and `output`, or `messages` that end in a user's and "
                    "the assistant's",
                )
            yield line
