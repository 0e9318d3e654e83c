"""What a user asks of an evaluation. A single options value goes from the command line to the device."""

import secrets
from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError

from mkb.compiler.device import Isa
from mkb.engines.registry import BEST, CHOICES, ENGINES
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.kernels.kernel import Form
from mkb.system.sandbox import ALL_GUARDS, Guard
from mkb.targets.registry import USAGE
from mkb.tasks.precision import Precision

MAX_THREADS = 64
MIN_TIMEOUT_S, MAX_TIMEOUT_S = 0.01, 3600


def one_of(names: Collection[str]) -> AfterValidator:
    """Returns a validator that admits only the names in a registry."""

    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"should be one of {', '.join(names)}")
        return name

    return AfterValidator(check)


EngineName = Annotated[str, one_of(CHOICES), Field(json_schema_extra={"enum": [*CHOICES]})]


class Measuring(Frozen):
    """Where and how kernels are measured. This is all that a client may ask of a farm."""

    target: str = Field(default="host", description=f"Where kernels run: {USAGE}.")
    form: Form | None = Field(default=None, description="portable or mnn. By default, the form that the source shows.")
    engine: EngineName = Field(
        default="mnn",
        description=f"The engine to time against: {', '.join(ENGINES)}, or the {BEST} of those installed.",
    )
    precision: Precision = Field(default="fp32", description="How floats are stored. fp16 needs an Arm core.")
    isa: Isa = Field(default="engine", description="Kernels may use the engine's instruction sets, or all the CPU's.")
    threads: int = Field(default=1, ge=1, le=MAX_THREADS, description="Threads, for the kernel and the engine alike.")
    timeout: float = Field(
        default=10, ge=MIN_TIMEOUT_S, le=MAX_TIMEOUT_S, description="Seconds that one call of a kernel may take."
    )

    @classmethod
    def of(cls, **fields: object) -> Self:
        """Makes options from values that a user chose. Raises MkbError, which names the value, if a value is wrong."""
        if unknown := sorted(fields.keys() - cls.model_fields.keys()):
            raise MkbError("bad_option", f"there is no option '{unknown[0]}'; there are {', '.join(cls.model_fields)}")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            name, rule = first["loc"][0], first["msg"].removeprefix("Input ").removeprefix("Value error, ")
            problem = f"{name} {rule}" if rule.startswith("should") else f"{name}: {rule.lower()}"
            message = cls._refusal(f"{problem}, not {str(first['input'])[:100]}")
            raise MkbError("unknown_form" if name == "form" else "bad_option", message) from None

    @classmethod
    def _refusal(cls, problem: str) -> str:
        return problem

    @property
    def measuring(self) -> dict[str, Any]:
        """The fields of Measuring itself, to make another kind of options from."""
        return {name: getattr(self, name) for name in Measuring.model_fields}

    def changed(self, **fields: object) -> Self:
        return self.of(**dict(self) | fields)


class Options(Measuring):
    """The options of Measuring, and the options that concern this machine alone."""

    allow_unsandboxed: bool = Field(
        default=False, description="Run kernels even where the system lacks parts of the sandbox."
    )

    @property
    def guards(self) -> Guard:
        """The parts of the sandbox without which nothing is run."""
        return Guard(0) if self.allow_unsandboxed else ALL_GUARDS


def choose_seed(wanted: int | None) -> int:
    if wanted is not None and wanted < 0:
        raise MkbError("bad_option", f"a seed cannot be negative, as {wanted} is")
    # 53 bits survive every JSON parser.
    return secrets.randbits(53) if wanted is None else wanted
