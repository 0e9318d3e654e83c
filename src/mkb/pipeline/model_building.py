"""Builds what a device needs to time a whole model."""

from collections.abc import Mapping

from mkb.compiler.device import Device
from mkb.engines.engine import Conversion
from mkb.engines.registry import form_inside
from mkb.kernels.kernel import Kernel
from mkb.pipeline.building import BuildStage, Built
from mkb.pipeline.models import ModelJob, ModelTiming, not_run
from mkb.pipeline.options import Measuring


class ModelBuilder:
    """Builds whole-model jobs, and compiles again only for a kernel that no earlier library holds."""

    def __init__(self, stage: BuildStage, device: Device) -> None:
        self._stage, self._device = stage, device
        self._libraries: list[tuple[Mapping[str, Kernel], Built]] = []

    def build(self, job: ModelJob, options: Measuring) -> Built | ModelTiming:
        """Returns the job's build or, where its kernels do not compile, the job's result."""
        stock = Conversion(model=job.stock)
        if not job.tuned:
            return self._stage.baseline_alone(stock, self._device, options)
        options = Measuring(**options.measuring | {"form": form_inside(options.engine)})
        built = next((built for held, built in self._libraries if _serves(held, job.kernels)), None)
        if not built:
            built = self._stage.compile_bundle(job.kernels, self._device, options)
            if not built.build.binary:
                return not_run(f"its kernels do not compile: {built.build.problem}")
            self._libraries.append((job.kernels, built))
        return built.with_parts(tuned=job.tuned).model_copy(update={"conversion": stock, "options": options})


def _serves(held: Mapping[str, Kernel], wanted: Mapping[str, Kernel]) -> bool:
    """Returns whether a library will do. A job that wants no kernels must get none."""
    return wanted.items() <= held.items() and bool(wanted) == bool(held)
