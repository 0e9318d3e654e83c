"""Compiles the library's graph kernel into the cache, as `--engine onnxruntime` uses it on this machine.

That takes about a minute, so `make run` starts it beside its other work.
"""

from mkb.kernels.library import graph_kernel
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.targets.cpu import host_device

if __name__ == "__main__":
    BuildStage().compile(graph_kernel(["Conv"]), host_device(), Measuring(engine="onnxruntime"))
