"""What the API leaves for a builder, and a builder for a device."""

from typing import Self

from pydantic import ValidationError

from mkb.compiler.build import Build
from mkb.errors import MkbError
from mkb.farm.content import StoredTask, get_blobs, put_blobs
from mkb.farm.database import Transaction
from mkb.farm.evaluator import catalog_task
from mkb.farm.schema import RaceFiles
from mkb.frozen import Frozen
from mkb.judge.findings import Findings
from mkb.kernel import Form, Kernel
from mkb.optimize.race import Race
from mkb.pipeline import Built
from mkb.targets.device import Binary, Isa
from mkb.targets.plan import Plan
from mkb.tasks.task import Task

_MODEL = "model"


class Order(Frozen):
    """How to measure a kernel. The seed is fixed at submission, so that every try meets the same inputs."""

    seed: int
    threads: int
    timeout: float
    form: Form = "portable"
    isa: Isa = "engine"
    correct: bool | None = None  # Given for an examination.
    race: RaceFiles | None = None  # Given for a race, which has no task.

    def plan(self, task: StoredTask) -> Plan:
        return Plan(open_task(task), self.seed, self.threads, self.timeout)


class Parcel(Frozen):
    """A build, with hashes in place of its bytes."""

    outline: Built
    blobs: dict[str, str]
    findings: Findings | None
    race: str | None = None  # The hash of what `race_for_device` gave.

    @classmethod
    def pack(cls, tx: Transaction, built: Built, findings: Findings | None, race: bytes | None = None) -> Self:
        programs = dict(built.build.binary or {})
        parts = programs.pop("companions", {}) | programs | {_MODEL: built.conversion.model or b""}
        blobs = dict(zip(parts, put_blobs(tx, *parts.values()), strict=True))
        stored = put_blobs(tx, race)[0] if race else None
        return cls(outline=_with_bytes(built, None, None), blobs=blobs, findings=findings, race=stored)

    def unpack(self, tx: Transaction) -> Built:
        parts = dict(zip(self.blobs, get_blobs(tx, *self.blobs.values()), strict=True))
        model = parts.pop(_MODEL) or None
        companions = {name: parts.pop(name) for name in parts.keys() - Binary.model_fields.keys()}
        return _with_bytes(self.outline, Binary(**parts, companions=companions), model)


def open_task(stored: StoredTask) -> Task:
    return catalog_task(stored) if isinstance(stored, str) else Task.model_validate_json(stored)


def open_race(stored: bytes, stock: bytes = b"", tuned: bytes = b"") -> Race:
    # No .mnn file begins so. Another race's file does, and as a model its source would be handed to a device.
    if stock.startswith(b"{") or tuned.startswith(b"{"):
        raise MkbError("bad_model", "the race's model is JSON; give an .mnn file")
    try:
        return Race.model_validate_json(stored).model_copy(update={"stock": stock, "tuned": tuned})
    except ValidationError:
        raise MkbError("bad_model", "the race's file is not one; install the farm's release of mkb") from None


def race_for_device(race: Race) -> bytes:
    """With no source. The models go with the build."""
    blank = dict.fromkeys(race.kernels, Kernel.from_source(""))
    return race.model_copy(update={"stock": b"", "tuned": b"", "kernels": blank}).model_dump_json().encode()


def _with_bytes(built: Built, binary: Binary | None, model: bytes | None) -> Built:
    build = Build(binary=binary, diagnostics=built.build.diagnostics)
    conversion = built.conversion.model_copy(update={"model": model})
    return built.model_copy(update={"build": build, "conversion": conversion})
