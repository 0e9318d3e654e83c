"""Reinforcement learning, with the judge for a reward."""

import json
from collections.abc import Sequence
from pathlib import Path

from mkb.errors import MkbError
from mkb.frozen import digest
from mkb.pipeline.evaluator import Evaluator
from mkb.system.files import replacing, writing
from mkb.tasks.task import Task
from mkb.training import fitting
from mkb.training.dialogue import prompt_rows
from mkb.training.folder import Recipe, TrainingFolder, steps_of
from mkb.training.reward import JudgedCompletion, reward_function


def train_grpo(
    tasks: Sequence[Task], evaluator: Evaluator, prompts: str | None, recipe: Recipe, folder: TrainingFolder
) -> fitting.TrainingResult:
    fitting.require_extra()
    rows = prompt_rows(tasks, evaluator, prompts=prompts)
    data = digest(json.dumps(rows), *(task.hash for task in tasks))
    recipe = recipe.model_copy(update={"data": data, "conditions": evaluator.conditions})
    with folder.start(recipe) as checkpoint:
        from datasets import Dataset
        from trl import GRPOConfig, GRPOTrainer

        tokenizer, context = fitting.open_model(recipe.model)
        needs = [
            fitting.token_count(tokenizer, row["prompt"], to_answer=True) + (recipe.max_tokens or 0) for row in rows
        ]
        kept = [row for row, need in zip(rows, needs, strict=True) if need <= (context or need)]
        if not kept:
            raise MkbError(
                "bad_option",
                f"the shortest prompt and its reply take {min(needs)} tokens, and {recipe.model} has room for "
                f"{context}; lower --max-tokens",
            )
        if len(kept) < recipe.batch:  # TRL drops a batch that is not full, and would have none.
            raise MkbError("bad_option", f"--batch is {recipe.batch}, but only {len(kept)} tasks can be trained on")

        log = folder.path / "rewards.jsonl"
        _forget_after(steps_of(checkpoint) if checkpoint else 0, log)

        def record(outcomes: list[JudgedCompletion]) -> None:
            facts = {"schema": 1, "step": trainer.state.global_step + 1}
            with writing(log), log.open("a", encoding="utf-8") as file:
                file.writelines(json.dumps(facts | outcome.model_dump(mode="json")) + "\n" for outcome in outcomes)

        tokenizer.padding_side = "left"
        trainer = GRPOTrainer(
            model=fitting.load_weights(recipe),
            reward_funcs=reward_function(tasks, evaluator, on_judged=record),
            args=GRPOConfig(
                **fitting.trainer_settings(recipe, folder),
                num_generations=recipe.group,
                max_completion_length=recipe.max_tokens,
                temperature=recipe.temperature,
            ),
            train_dataset=Dataset.from_list(kept),
            processing_class=tokenizer,
            peft_config=fitting.adapter_config(recipe),
        )
        return fitting.fit(trainer, recipe, folder, checkpoint, too_long=len(rows) - len(kept))


def _forget_after(step: int, log: Path) -> None:
    """Removes the log's lines for steps after `step`, which are taken again, and any line that a kill cut short."""
    if log.exists():
        with replacing(log) as draft, log.open("rb") as old, draft.open("wb") as new:
            new.writelines(line for line in old if line.endswith(b"\n") and json.loads(line)["step"] <= step)
