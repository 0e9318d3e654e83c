"""Arguments and options that several commands share."""

from typing import Annotated, Literal

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
TaskName = Annotated[str, typer.Argument(metavar="TASK", help="A catalog id, or a .yaml, .onnx or .py task file.")]
Target = Annotated[str, typer.Option(help="Where kernels run: host, android, android:SERIAL or qemu-arm64.")]
Form = Annotated[str, typer.Option(help="The form that kernels are written in: portable or mnn.")]
ShownForm = Annotated[str | None, typer.Option(help="portable or mnn. By default, what the kernels' source shows.")]
Isa = Annotated[
    Literal["engine", "native"],
    typer.Option(help="The instruction sets that kernels may use: those that MNN's build uses, or all of the CPU's."),
]
Threads = Annotated[int, typer.Option(help="Threads, for the kernel and for MNN alike.")]
Timeout = Annotated[float, typer.Option(help="Seconds that one call of a kernel may take.")]
AllowUnsandboxed = Annotated[
    bool, typer.Option("--allow-unsandboxed", help="Run kernels even where the system lacks parts of the sandbox.")
]
