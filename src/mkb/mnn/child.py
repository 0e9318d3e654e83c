"""The Python process that the libraries in MNN's wheel need around them. It runs with no site packages.

python child.py convert LIBRARY ARGUMENT...
python child.py serve LIBRARY RUNNER MODEL
"""

import ctypes
import sys


def convert(library: str, *arguments: str) -> None:
    import importlib.util  # Not above: it would add a quarter to the start of each of MNN's workers.

    # Never through the `mnnconvert` command or `MNN.tools`, which install a package and send usage data out.
    spec = importlib.util.spec_from_file_location("_tools", library)
    assert spec
    tools = importlib.util.module_from_spec(spec)
    print("converter loaded", flush=True)
    tools.mnnconvert(["mnnconvert", *arguments])


def serve(library: str, runner: str, model: str) -> None:
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    ctypes.CDLL(runner).mkb_serve(model.encode())


if __name__ == "__main__":
    (convert if sys.argv[1] == "convert" else serve)(*sys.argv[2:])
