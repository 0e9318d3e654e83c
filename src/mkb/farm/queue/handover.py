"""The data that the API stores for a builder, and that a builder stores for a device."""

from collections.abc import Mapping
from typing import Self

from pydantic import ValidationError

from mkb.compiler.build import Build
from mkb.compiler.device import Binary
from mkb.engines.engine import Conversion
from mkb.errors import MkbError
from mkb.farm.client.evaluator import catalog_task
from mkb.farm.schema import ModelFiles
from mkb.farm.storage import documents
from mkb.farm.storage.content import StoredTask, get_blobs, put_blobs
from mkb.farm.storage.database import Transaction
from mkb.frozen import Frozen
from mkb.judge.findings import Findings
from mkb.kernels.kernel import Kernel
from mkb.pipeline.building import Built
from mkb.pipeline.models import ModelJob
from mkb.pipeline.options import Measuring
from mkb.tasks.task import Task

_MODEL = "model"


class JobSpec(Measuring):
    """The options for measuring a kernel or a model.

    The seed is fixed at submission, so that every try meets the same inputs.
    """

    seed: int
    correct: bool | None = None  # Given for an examination.
    parent: str | None = None  # The hash of the source that an evaluation compares its kernel with.
    race: ModelFiles | None = None  # Given for a model job, which has no task.


class StoredBuild(Frozen):
    """A build, with hashes in place of its bytes."""

    outline: Built
    blobs: dict[str, str]
    findings: Findings | None
    model_job: str | None = None  # The hash of the model job, as `without_sources` returns it.
    beside_each: tuple["StoredBuild", ...] = ()

    @classmethod
    def pack(cls, tx: Transaction, built: Built, findings: Findings | None, model_job: bytes | None = None) -> Self:
        programs = dict(built.build.binary or {})
        models = {name: conversion.model or b"" for name, conversion in _conversions(built).items()}
        parts = programs.pop("companions", {}) | programs | models
        blobs = dict(zip(parts, put_blobs(tx, *parts.values()), strict=True))
        stored = put_blobs(tx, model_job)[0] if model_job else None
        outline = _with_bytes(built, None, {}).model_copy(update={"beside_each": ()})
        beside_each = tuple(cls.pack(tx, each, None) for each in built.beside_each)
        return cls(outline=outline, blobs=blobs, findings=findings, model_job=stored, beside_each=beside_each)

    def hashes(self) -> set[str]:
        others = (name for each in self.beside_each for name in each.hashes())
        return {*self.blobs.values(), *filter(None, [self.model_job]), *others}

    def unpack(self, tx: Transaction) -> Built:
        parts = dict(zip(self.blobs, get_blobs(tx, *self.blobs.values()), strict=True))
        models = {name: parts.pop(name) for name in _conversions(self.outline)}
        companions = {name: parts.pop(name) for name in parts.keys() - Binary.model_fields.keys()}
        built = _with_bytes(self.outline, Binary(**parts, companions=companions), models)
        return built.model_copy(update={"beside_each": tuple(each.unpack(tx) for each in self.beside_each)})


def open_task(stored: StoredTask) -> Task:
    return catalog_task(stored) if isinstance(stored, str) else documents.load(Task, stored.decode())


def open_model_job(stored: bytes, stock: bytes = b"", tuned: bytes = b"") -> ModelJob:
    # No .mnn file begins with a brace. Another model job's JSON does, and as a model it would carry source to a device.
    if stock.startswith(b"{") or tuned.startswith(b"{"):
        raise MkbError("bad_model", "the job's model is JSON; give an .mnn file")
    try:
        return ModelJob.model_validate_json(stored).model_copy(update={"stock": stock, "tuned": tuned})
    except ValidationError:
        raise MkbError(
            "bad_model", "the file that describes the job cannot be read; install the farm's release of mkb"
        ) from None


def without_sources(job: ModelJob) -> bytes:
    """Returns the model job as JSON, without its kernels' sources.

    The models are left out too: they go with the build.
    """
    blank = dict.fromkeys(job.kernels, Kernel.from_source(""))
    return job.model_copy(update={"stock": b"", "tuned": b"", "kernels": blank}).model_dump_json().encode()


def _conversions(built: Built) -> dict[str, Conversion]:
    fallbacks = {f"fallback {number}": each for number, each in enumerate(built.conversion.fallbacks)}
    return {_MODEL: built.conversion} | fallbacks


def _with_bytes(built: Built, binary: Binary | None, models: Mapping[str, bytes]) -> Built:
    build = Build(binary=binary, diagnostics=built.build.diagnostics)
    first, *fallbacks = (
        each.model_copy(update={"model": models.get(name) or None}) for name, each in _conversions(built).items()
    )
    conversion = first.model_copy(update={"fallbacks": tuple(fallbacks)})
    return built.model_copy(update={"build": build, "conversion": conversion})
