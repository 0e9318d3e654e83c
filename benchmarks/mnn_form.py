"""Measures the time of one `mkb eval` of a new kernel of the mnn form, with the other caches warm.

python benchmarks/mnn_form.py
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import mkb.engines.mnn

EXAMPLES = Path(mkb.engines.mnn.__file__).with_name("examples")
MKB = Path(sys.executable).with_name("mkb")
REPEATS = 5


def seconds(folder: Path) -> float:
    with next(folder.glob("*.cpp")).open("a") as file:  # Real code, so that no cache knows the kernel.
        file.write(f'extern const char unseen_{uuid.uuid4().hex}[] = "";\n')
    begun = time.perf_counter()
    ran = subprocess.run([MKB, "eval", folder / "task.yaml", folder, "--json"], capture_output=True, check=False)
    if not json.loads(ran.stdout).get("speedup"):
        sys.exit(f"{folder.name} was not timed against MNN, so this is no whole evaluation: {ran.stdout.decode()}")
    return time.perf_counter() - begun


def main() -> None:
    everything = []
    with tempfile.TemporaryDirectory() as scratch:
        for kind in ("atomic", "geometric", "composite"):
            folder = shutil.copytree(EXAMPLES / kind, Path(scratch) / kind)
            seconds(folder)  # Warms the caches.
            times = [seconds(folder) for _ in range(REPEATS)]
            print(f"{kind:12} {statistics.median(times):5.2f} s", flush=True)
            everything += times
    print(f"{f'median of {len(everything)}':12} {statistics.median(everything):5.2f} s, most {max(everything):.2f} s")


if __name__ == "__main__":
    main()
