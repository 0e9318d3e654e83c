"""Measures the time and memory of one `mkb eval` of a new plain kernel, with the other caches warm.

python benchmarks/evaluation.py [--target sim:cortex-a715]
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PLAIN = Path(__file__).with_name("plain")
MKB = Path(sys.executable).with_name("mkb")


def start(source: Path, target: str) -> subprocess.Popen[bytes]:
    with source.open("a") as file:  # Real code, so that no cache knows the kernel.
        file.write(f'extern const char unseen_{uuid.uuid4().hex}[] = "";\n')
    return subprocess.Popen([MKB, "eval", source.stem, source, "--target", target, "--json"], stdout=subprocess.PIPE)


def seconds(source: Path, target: str) -> float:
    begun = time.perf_counter()
    result = json.loads(start(source, target).communicate()[0])
    if not result.get("speedup"):
        sys.exit(f"{source.stem} has no speedup over MNN, so this is no whole evaluation: {result}")
    return time.perf_counter() - begun


def peak_megabytes(source: Path, target: str) -> float:
    """Returns the peak memory of all the command's processes together.

    Watching the processes takes time, so this evaluation is not the timed one.
    """
    with start(source, target) as process:
        peak = 0
        while process.poll() is None:
            peak = max(peak, sum(resident_bytes(process.pid)))
            time.sleep(0.002)
    return peak / 1e6


def resident_bytes(pid: int) -> Iterator[int]:
    with suppress(OSError, IndexError):  # The process has just ended.
        yield 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from resident_bytes(int(child))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--target", default="host", help="where the kernels run")
    target, rows = parser.parse_args().target, []
    with tempfile.TemporaryDirectory() as folder:
        for source in sorted(Path(shutil.copytree(PLAIN, f"{folder}/plain")).glob("*.cpp")):
            seconds(source, target)  # Warms the caches.
            rows.append((seconds(source, target), peak_megabytes(source, target)))
            print(f"{source.stem:36} {rows[-1][0]:5.2f} s {rows[-1][1]:5.0f} MB", flush=True)
    for name, summary in (("median", statistics.median), ("most", max)):
        times, sizes = zip(*rows, strict=True)
        print(f"{f'{name} of {len(rows)} tasks':36} {summary(times):5.2f} s {summary(sizes):5.0f} MB")


if __name__ == "__main__":
    main()
