"""The Python process that the libraries in MNN's wheel need around them. It runs with no site packages.

python child.py convert LIBRARY ARGUMENT...
python child.py load LIBRARY
"""

import ctypes
import importlib.util
import sys


def convert(library: str, *arguments: str) -> None:
    # Never through the `mnnconvert` command or `MNN.tools`, which install a package and send usage data out.
    spec = importlib.util.spec_from_file_location("_tools", library)
    assert spec
    tools = importlib.util.module_from_spec(spec)
    print("converter loaded", flush=True)
    tools.mnnconvert(["mnnconvert", *arguments])


def load(library: str) -> None:
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["convert", library, *arguments]:
            convert(library, *arguments)
        case ["load", library]:
            load(library)
