"""Makes a kernel of the mnn form out of a portable kernel, which then runs as a task's custom node."""

from pathlib import Path

from mkb.kernels.kernel import Kernel

_ADAPTER = Path(__file__).with_name("templates") / "adapter.cpp"


def adapt(kernel: Kernel) -> Kernel:
    """Returns a portable kernel as a kernel of the mnn form that runs every custom node.

    The kernel's files stay as they are, so the compiler's diagnostics keep their lines.
    """
    # The copy is not validated, as a kernel at the limits of size must not be refused for the file that we add.
    return kernel.model_copy(update={"files": {**kernel.files, "mkb_adapter.cpp": _ADAPTER.read_text()}})
