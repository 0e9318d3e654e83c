"""Kernels of the mnn form, for tests."""

from pathlib import Path
from string import Template

import mkb.engines.mnn
from mkb import Kernel, load_task

EXAMPLES = Path(mkb.engines.mnn.__file__).with_name("examples")
HERE = Path(__file__).parent


def example(kind):
    return load_task(EXAMPLES / kind / "task.yaml"), Kernel.load(EXAMPLES / kind)


def edited(kind, old, new):
    task, kernel = example(kind)
    assert any(old in text for text in kernel.files.values())
    return task, Kernel(files={name: text.replace(old, new) for name, text in kernel.files.items()})


def wrong(kind, names):
    """Fills every output with bytes of 0x47. Each of `names` holds the arguments of one registration."""
    registrations = "\n".join(f"WRONG({name})" for name in names)
    return Kernel.from_source(
        Template((HERE / f"wrong_{kind}.cpp.in").read_text()).substitute(registrations=registrations)
    )
