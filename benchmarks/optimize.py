"""Runs `mkb optimize` on real models, and prints a table of the results. The script needs the `train` extra.

python benchmarks/optimize.py DIR [NAME]... [OPTION OF mkb optimize]...

The models go to DIR (see optimize_models.py), and each result to DIR/results/NAME. With no NAME, it runs the five that
the geometric mean is over, and then three harder ones. `--isa` is `engine` unless it is given. On a `sim:` target it
runs the five at their smaller inputs:

python benchmarks/optimize.py DIR --target sim:cortex-a715 --precision fp16

These two compare the five with ONNX Runtime: tuned inside it, and tuned inside MNN with all of the CPU's instructions.

python benchmarks/optimize.py DIR five --engine onnxruntime
python benchmarks/optimize.py DIR five --isa native
"""

import itertools
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from optimize_models import MODELS, obtain

MKB = Path(sys.executable).with_name("mkb")
MAIN = ("mobilenetv2", "yolov8n", "dinov2", "whisper", "minilm")
HARDER = ("smollm2", "minilm_quantized", "piper")
HEADER = (
    "Model",
    "Result",
    "Stock",
    "Tuned",
    "Speedup",
    "ONNX Runtime",
    "Over it",
    "File",
    "Memory",
    "Loading",
    "Command",
)


def optimize(name: str, folder: Path, options: list[str]) -> dict:
    """Returns the command's JSON, with the seconds that it took."""
    model, inputs = obtain(name, folder)
    command = [MKB, "optimize", model, "--inputs", inputs, "--out", folder / "results" / name, "--force", "--json"]
    print(f"\n{name}", file=sys.stderr, flush=True)
    start = time.monotonic()
    finished = subprocess.run([*command, "--isa", "engine", *options], stdout=subprocess.PIPE, check=False)
    return json.loads(finished.stdout or "{}") | {"seconds": time.monotonic() - start}


def over_onnxruntime(result: dict) -> float | None:
    """Returns the speedup over ONNX Runtime, where that took turns with another engine."""
    theirs, ours = result.get("onnxruntime_us"), result.get("after_us")
    return theirs / ours if theirs and ours else None


def row(name: str, result: dict) -> list[str]:
    def cost(when: str) -> str:
        us, cycles = result.get(f"{when}_us"), result.get(f"{when}_cycles")
        return f"{us / 1e3:.1f} ms" if us else f"{cycles / 1e6:.1f} M cycles" if cycles else "-"

    def ratio(*figures: str) -> str:
        pairs = ((result.get(f"{figure}_before"), result.get(f"{figure}_after")) for figure in figures)
        return next((f"{after / before:.2f}" for before, after in pairs if before and after), "-")

    status = result.get("status") or result.get("error", {}).get("message", "it crashed")
    speedup = f"{result['speedup']:.2f}" if result.get("speedup") else "-"
    if result.get("before_cycles"):
        speedup += " (estimated)"
    over = over_onnxruntime(result)
    costs = [cost("before"), cost("after"), speedup, cost("onnxruntime"), f"{over:.2f}" if over else "-"]
    ratios = [ratio("file_bytes"), ratio("peak_bytes"), ratio("load_us", "load_instructions")]
    return [name, status + ", noisy" * bool(result.get("noisy")), *costs, *ratios, f"{result['seconds']:.0f} s"]


def main(folder: Path, arguments: list[str]) -> None:
    names = list(itertools.takewhile(lambda argument: not argument.startswith("-"), arguments))
    options = arguments[len(names) :]
    if not set(names) <= {*MODELS, "five"}:
        sys.exit(f"The names are {', '.join(MODELS)}, and five.")
    simulated = any("sim:" in option for option in options)
    five = [f"{name}_small" if simulated else name for name in MAIN]
    names = [each for name in names for each in (five if name == "five" else [name])]
    results = {name: optimize(name, folder, options) for name in names or (five if simulated else (*MAIN, *HARDER))}

    for cells in (HEADER, ["---"] * len(HEADER), *itertools.starmap(row, results.items())):
        print(f"| {' | '.join(cells)} |")
    print("\nFile, memory and loading are the tuned model's, as multiples of the stock model's.")
    if all(speedups := [results.get(name, {}).get("speedup") for name in five]):
        print(f"The geometric mean of the five is {statistics.geometric_mean(speedups):.2f}.")
    if all(speedups := [over_onnxruntime(results.get(name, {})) for name in five]):
        print(
            f"Over ONNX Runtime it is {statistics.geometric_mean(speedups):.2f}, and the least is {min(speedups):.2f}."
        )


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
