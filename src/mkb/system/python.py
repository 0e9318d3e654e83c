"""Starts this Python as a child, around a library that can crash."""

import os
import sys
from pathlib import Path


def script_command(script: Path, *arguments: str | Path) -> list[str]:
    """Returns the command that runs a script in this Python, with no site packages."""
    # Children get no environment, but some builds of Python cannot find their own library without this.
    path = os.environ.get("LD_LIBRARY_PATH")
    prefix = ["/usr/bin/env", f"LD_LIBRARY_PATH={path}"] if path else []
    return [*prefix, str(Path(sys.executable).resolve()), "-I", "-S", str(script), *map(str, arguments)]
