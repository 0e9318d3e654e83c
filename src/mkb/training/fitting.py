"""The code that LoRA and GRPO share: loading a model, the trainers' settings, and saving the result."""

import importlib.util
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.system.files import replacing
from mkb.training.folder import Recipe, TrainingFolder, steps_of

_LOGGED = ("step", "loss", "reward", "reward_std", "frac_reward_zero_std")


class TrainingResult(Frozen):
    model: Path
    adapter: Path | None
    device: str
    examples: int
    too_long: int  # Examples that were left out.
    resumed_from: int
    steps: int
    log: list[dict[str, float]]


class _Finished(Exception):
    pass


def require_extra() -> None:
    if missing := [name for name in ("torch", "trl", "peft", "datasets") if not importlib.util.find_spec(name)]:
        raise MkbError(
            "missing_extra", f"training needs {', '.join(missing)}; in mkb's checkout, run `pip install '.[train]'`"
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # TRL reports each training otherwise.


def open_model(name: str) -> tuple[Any, int | None]:
    """Returns a model's tokenizer and context length. Loading these shows a wrong name before weights are fetched."""
    from transformers import AutoConfig, AutoTokenizer

    with _loading(name):
        config, tokenizer = AutoConfig.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    if not tokenizer.chat_template:
        raise MkbError(
            "bad_model", f"{name} has no chat template, and solvers ask in chat form; use its instruct model"
        )
    return tokenizer, getattr(config.get_text_config(), "max_position_embeddings", None)


def token_count(tokenizer: Any, messages: object, *, to_answer: bool = False) -> int:
    return len(tokenizer.apply_chat_template(messages, add_generation_prompt=to_answer, return_dict=True)["input_ids"])


def load_weights(recipe: Recipe) -> Any:
    import torch
    from transformers import AutoModelForCausalLM

    # Weights that are trained stay in fp32: a step of 1e-6 is below what bf16 can hold.
    dtype = torch.bfloat16 if recipe.rank and _has_bf16() else torch.float32
    with _loading(recipe.model):
        model = AutoModelForCausalLM.from_pretrained(
            recipe.model, dtype=dtype, device_map="auto" if torch.cuda.is_available() else None
        )
    if any(weight.is_meta for weight in model.parameters()):  # Offloaded weights serve for inference only.
        raise _too_large(recipe)
    return model


def adapter_config(recipe: Recipe) -> Any:
    from peft import LoraConfig

    if not recipe.rank:
        return None
    return LoraConfig(r=recipe.rank, lora_alpha=2 * recipe.rank, target_modules="all-linear", task_type="CAUSAL_LM")


def trainer_settings(recipe: Recipe, folder: TrainingFolder) -> dict[str, Any]:
    import torch

    return {
        "output_dir": str(folder.path),
        "learning_rate": recipe.learning_rate,
        "lr_scheduler_type": "constant",
        "num_train_epochs": recipe.epochs,
        "max_steps": recipe.steps or -1,
        "seed": recipe.seed,
        "per_device_train_batch_size": 1,  # Sequences are long, so a batch is accumulated.
        "gradient_accumulation_steps": recipe.batch * (recipe.group or 1),
        "use_cpu": not torch.cuda.is_available(),
        "bf16": _has_bf16(),
        "save_steps": recipe.save_steps,
        "save_total_limit": 2,
        "logging_steps": 1,
        "logging_nan_inf_filter": False,  # The filter would report a loss of NaN as 0.
        "report_to": "none",
    }


def fit(trainer: Any, recipe: Recipe, folder: TrainingFolder, checkpoint: Path | None, too_long: int) -> TrainingResult:
    import torch
    from transformers import TrainerCallback

    class Guard(TrainerCallback):  # type: ignore[misc]
        def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            state.save_steps = recipe.save_steps  # The trainer would keep the checkpoint's value.

        def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            """Stops a training that was resumed at its last step, since the trainer would take one more step."""
            if state.global_step >= state.max_steps:
                raise _Finished

        def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
            if not all(math.isfinite(logs.get(name, 0)) for name in ("loss", "grad_norm")):
                raise MkbError(
                    "diverged",
                    f"the loss or its gradient is not finite at step {state.global_step}; "
                    "start again with a lower --learning-rate and another --out",
                )

    resumed_from = steps_of(checkpoint) if checkpoint else 0  # Read now, since newer checkpoints will replace it.
    trainer.add_callback(Guard())
    try:
        with suppress(_Finished):
            trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
    except torch.OutOfMemoryError:
        raise _too_large(recipe) from None
    model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False)
    if recipe.rank:
        with replacing(folder.path / "adapter") as draft:
            model.save_pretrained(draft)
        model = model.merge_and_unload()
    model.config.use_cache = True  # The trainer turns the cache off, which would slow a server down.
    with replacing(folder.path / "model") as draft:
        model.save_pretrained(draft)
        trainer.processing_class.save_pretrained(draft)
    return TrainingResult(
        model=folder.path / "model",
        adapter=folder.path / "adapter" if recipe.rank else None,
        device=str(trainer.args.device),
        examples=len(trainer.train_dataset),
        too_long=too_long,
        resumed_from=resumed_from,
        steps=trainer.state.global_step,
        log=[
            # TRL gives None for the spread of a step in which only one kernel was judged.
            {name: entry[name] for name in _LOGGED if entry.get(name) is not None}
            for entry in trainer.state.log_history
            if "loss" in entry
        ],
    )


def _too_large(recipe: Recipe) -> MkbError:
    rank = "a lower --rank" if recipe.rank else "--rank to train only an adapter"
    length = "--max-length" if recipe.method == "lora" else "--max-tokens"
    return MkbError(
        "out_of_memory",
        f"{recipe.model} does not fit the GPU's memory; use {rank}, a lower {length}, or a smaller model",
    )


def _has_bf16() -> bool:
    import torch

    return bool(torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise MkbError(
            "bad_model", f"cannot load {name} ({reason}); --model is a model's folder, or its name on Hugging Face"
        ) from None
