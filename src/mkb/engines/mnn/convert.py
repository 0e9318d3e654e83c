"""Converts a task or a model for MNN, once for each content."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from mkb.engines.engine import Conversion
from mkb.engines.mnn import wheel
from mkb.errors import Fault
from mkb.frozen import digest
from mkb.system.home import cached, scratch
from mkb.system.sandbox import Limits, Sandbox
from mkb.tasks.task import Task

# Without --useOriginRNNImpl, a recurrent layer becomes a loop of subgraphs, which a session cannot run.
_TO_MNN = ["-f", "ONNX", "--MNNModel", "output", "--bizCode", "mkb", "--useOriginRNNImpl"]
_REPACK = ["-f", "MNN", "--MNNModel", "output", "--optimizeLevel", "0"]
_TO_JSON = ["-f", "MNN", "--JsonFile", "output"]
# The child prints this before it reads the model. Otherwise the fault is ours, and must not be cached as the task's.
_STARTED = "converter loaded"


def convert(task: Task, sandbox: Sandbox) -> Conversion:
    """Returns MNN's model of a task. A quantized task's model has packed edges, and never comes from the converter."""
    from mkb.engines.mnn.quantized import convert_quantized, is_quantized
    from mkb.engines.mnn.rewrite import for_converter

    return convert_quantized(task) if is_quantized(task) else convert_model(for_converter(task.onnx), sandbox)


def convert_model(model: bytes, sandbox: Sandbox, *, custom_nodes: bool = False, keep: bool = True) -> Conversion:
    """Converts any ONNX model, without rewriting it first.

    With `custom_nodes`, an operator that MNN does not know stays, as an Extra. Without `keep`, the result stays out of
    the cache.
    """
    arguments = [*_TO_MNN, "--allowCustomOp"] if custom_nodes else _TO_MNN
    return _conversion(_converted(model, arguments, sandbox)) if keep else _uncached(model, arguments, sandbox)


def repacked(model: bytes, code: str, sandbox: Sandbox) -> Conversion:
    """Returns a model of MNN's without the bytes that nothing in it refers to, and with another bizCode."""
    return _uncached(model, [*_REPACK, "--bizCode", code], sandbox)


def convert_with(model: bytes, options: Sequence[str], sandbox: Sandbox) -> Conversion:
    """Converts an ONNX model with more of the converter's options, which override the usual ones."""
    return _conversion(_converted(model, [*_TO_MNN, *options], sandbox))


def _uncached(model: bytes, arguments: Sequence[str], sandbox: Sandbox) -> Conversion:
    with scratch() as folder:
        _run_converter(model, arguments, sandbox, folder)
        return _conversion(folder)


def _conversion(folder: Path) -> Conversion:
    if (folder / "output.weight").exists():
        return Conversion(problem="MNN cannot convert this task: its weights pass 2,000 MiB, the most for one file")
    # The converter exits 0 on failure, so look for its output.
    if (folder / "output").exists():
        return Conversion(model=(folder / "output").read_bytes())
    log = re.sub(r"\[[\d:]+\] \S*:\d+: ", "", (folder / "log").read_text())  # Drops the time and the source line.
    said = [line.strip() for line in log.splitlines() if line.strip()]
    return Conversion(problem=f"MNN cannot convert this task: {' '.join(said[-2:])[-300:]}")


def dump_json(model: bytes, sandbox: Sandbox) -> str | None:
    """Returns a converted model as the converter's JSON, weights and all."""
    output = _converted(model, _TO_JSON, sandbox) / "output"
    return output.read_text(errors="replace") if output.exists() else None


def _converted(source: bytes, arguments: Sequence[str], sandbox: Sandbox) -> Path:
    return cached("mnn", digest(wheel.VERSION, source, *arguments), partial(_run_converter, source, arguments, sandbox))


def _run_converter(source: bytes, arguments: Sequence[str], sandbox: Sandbox, folder: Path) -> None:
    (folder / "input").write_bytes(source)
    library = wheel.converter()
    command = [*wheel.converter_command(library), "--modelFile", "input", *arguments]
    limits = Limits(seconds=120 + (len(source) >> 21), memory_bytes=(8 << 30) + 4 * len(source), file_bytes=4 << 30)
    finished = sandbox.run(command, folder=folder, limits=limits, readable=wheel.readable(library), environment={})
    (folder / "input").unlink()
    if finished.timed_out or finished.killed or _STARTED not in finished.log:
        raise Fault("mnn_failed", f"MNN's converter did not start, or not end: {finished.log.strip()[-1000:]}")
    (folder / "log").write_text(finished.log if finished.ok else "it crashed")
