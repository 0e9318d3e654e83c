"""What an engine is: a baseline, and perhaps a host for kernels. Engines are used as their makers ship them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from mkb.compiler.device import Arch, Device
from mkb.compiler.runtime import CompileSetup
from mkb.compiler.toolchain import Toolchain
from mkb.errors import Checks
from mkb.frozen import Frozen
from mkb.graphs.summary import NodeSummary
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel
from mkb.system.kits import Kit
from mkb.system.sandbox import Sandbox
from mkb.tasks.elements import DType
from mkb.tasks.task import Attribute, Constant, Fixed, Node, Task, Tensor


class Conversion(Frozen):
    """A model in an engine's own format, or why there is none."""

    model: bytes | None = None
    problem: str | None = None
    # The task's tensors that the model takes or gives packed, with their shapes.
    packed: Mapping[str, tuple[int, ...]] = {}
    # Slower and more exact models, for where this one misses the task's tolerance. The fastest comes first.
    fallbacks: tuple["Conversion", ...] = ()


class Engine(Protocol):
    title: str
    avx2_at_most: bool  # Whether its x86 build uses nothing newer than AVX2.
    kits: Sequence[Kit]  # Its makers' releases that `mkb toolchain` installs.
    host: "KernelHost | None"
    form_host: "FormHost | None" = None

    def version(self) -> str:
        """Returns the version that is used, which is the same on every platform."""

    def why_not_on(self, platform: str) -> str | None:
        """Returns why the engine cannot run on a platform, whatever is installed, or None if it can."""

    def how_to_install(self, platform: str) -> str:
        """Returns the cure for a machine that lacks the engine, as "run `...`"."""

    def check_ready(self, platform: str) -> None:
        """Raises MkbError, with the cure, if this machine cannot build a baseline for the platform."""

    def checks(self, platform: str) -> Checks:
        """Returns the checks of what the engine needs on a platform."""

    def convert(self, task: Task, sandbox: Sandbox, arch: Arch | None = None) -> Conversion:
        """Converts a task to the model that is timed on a kind of CPU, which by default is this machine's."""

    def nodes(self, task: Task, sandbox: Sandbox) -> tuple[NodeSummary, ...]:
        """Returns the operators that the engine makes of a task, if they are other than ONNX's."""

    def worker(self, toolchain: Toolchain, platform: str) -> Path:
        """Returns the folder that `build_engine_worker` makes for the baseline."""

    def libraries(self, platform: str) -> Mapping[str, Path]:
        """Returns the engine's libraries for a platform, by the names under which a worker looks for them."""


@dataclass(frozen=True)
class Op:
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class Input:
    name: str
    dims: tuple[int, ...]  # Below 1 where a size is left open.
    dtype: DType = "float32"


@dataclass(frozen=True)
class Outline:
    """The graph of a converted model."""

    ops: tuple[Op, ...]  # Each operator comes after the operators that it reads from.
    inputs: tuple[Input, ...]


@dataclass(frozen=True)
class Judged:
    """A kernel with its evaluation on a task."""

    task: Task
    kernel: Kernel
    evaluation: Evaluation


@dataclass(frozen=True)
class Region:
    """A part of an ONNX model that one kernel computes: all the nodes between the inputs and the outputs.

    The region is described as its kernel sees it, which is as in a task: in the tasks' opset, and with no Constant
    nodes. Floats are float32 at either precision. The model itself may be in any opset.
    """

    kernel_name: str  # Up to 64 letters, digits and underscores. Regions with the same kernel give the same name.
    kernel: Kernel
    # In the kernel's order, with None where one is omitted. A Constant is stored in the tuned model, and the ONNX
    # model need not have it. Any other tensor is one of the model's, at the shape that the kernel was verified at.
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor | None, ...]
    nodes: tuple[Node, ...] = ()  # What Op::nodes() gives.
    attributes: Mapping[str, Attribute] = field(default_factory=dict)  # For the kernel of a single operator.
    in_model: Mapping[str, str] = field(default_factory=dict)  # The model's names for tensors, where they differ.
    # Whether the kernel is asked about other shapes, by Kernel::output_shapes. If not, the engine's operators get them.
    resizable: bool = False

    @property
    def constants(self) -> list[Constant]:
        return [each for each in self.inputs if isinstance(each, Constant) and not isinstance(each, Fixed)]

    @property
    def reads(self) -> dict[str, Tensor]:
        """The inputs that are not constants, by the model's names."""
        constants = {each.name for each in self.constants}
        return {self.name_of(each): each for each in self.inputs if each and each.name not in constants}

    @property
    def writes(self) -> dict[str, Tensor]:
        """The outputs, by the model's names."""
        return {self.name_of(each): each for each in self.outputs if each}

    def name_of(self, tensor: Tensor) -> str:
        return self.in_model.get(tensor.name, tensor.name)


# Runs a kernel inside the engine on this machine, at each shape of a task, and returns what it printed.
Printer = Callable[[Task, Kernel], str]


class KernelHost(Protocol):
    """The part of an engine that runs kernels inside it, in a whole model and in an app."""

    suffix: str  # That of a model's file, with its dot.
    has_low_precision: bool  # Whether a setting makes the engine compute a model of floats in halves.

    def check_ready(self, platform: str) -> None:
        """Raises MkbError, with the cure, if this machine lacks something to build such kernels for the platform."""

    def convert_model(self, onnx: bytes, sandbox: Sandbox) -> Conversion:
        """Converts a whole model, as an app would ship it with no kernels."""

    def tuned_model(self, onnx: bytes, regions: Sequence[Region], sandbox: Sandbox) -> Conversion:
        """Returns the file that an app ships, in which kernels compute the regions. It is also the file to time.

        The regions must not overlap, and no path may leave a region and come back into it. Wherever a kernel does not
        fit, the engine's own operators compute its region. Raises MkbError if a region is not a part of the model.
        """

    def app_folder(self, regions: Sequence[Region], device: Device) -> dict[str, bytes]:
        """Returns the files, by their paths, that an app builds to run a tuned model that was verified on `device`."""

    def outline(self, model: bytes) -> Outline: ...

    def bundle(self, kernels: Mapping[str, Kernel]) -> Kernel:
        """Returns the sources of one library that gives a tuned model its portable kernels, by their names.

        With no kernels, the library makes the judge run the engine's own operators in their place.
        """

    def bundle_setup(self, toolchain: Toolchain, device: Device) -> CompileSetup:
        """Returns how a bundle is compiled. The runner is the code that runs it in the engine, as in an app."""

    def export_tasks(
        self, kernels: Sequence[Judged], device: Device, sandbox: Sandbox, printed_by: Printer
    ) -> dict[str, bytes]:
        """Returns the files for an app, by their paths, with a model of each kernel's task."""


class FormHost(Protocol):
    """The part of an engine that judges a task's kernel inside it, in the engine's own form."""

    def check_ready(self, platform: str) -> None:
        """Raises MkbError, with the cure, if this machine lacks something to build such kernels for the platform."""

    def compile_setup(self, toolchain: Toolchain, device: Device) -> CompileSetup: ...

    def as_compiled(self, kernel: Kernel) -> Kernel:
        """Returns the kernel with whatever else has to be compiled to register it."""

    def placement(self, task: Task, sandbox: Sandbox) -> tuple[str, Frozen]:
        """Returns where a task's kernel goes in the engine's graph, in words and as data."""

    def assign_task(self, task: Task, kernel: Kernel, sandbox: Sandbox) -> bytes:
        """Returns the models that the kernel is to run in, as Binary.assignments holds them."""
