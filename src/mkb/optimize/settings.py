"""Times the stock model at other settings, which an app gets with no kernel at all."""

from collections.abc import Sequence
from typing import get_args

from mkb.compiler.device import Device
from mkb.optimize.outcome import StockSetting
from mkb.optimize.resuming import Memory
from mkb.pipeline.evaluator import FullEvaluator
from mkb.pipeline.models import ModelJob, ModelRun, Precision, gain
from mkb.reports import text

_THREADS = (1, 2, 4)  # Few phones have more than four fast cores.
# Settings are timed one after another and not in turns, so a smaller gain may be the machine's doing.
_CLEAR_GAIN = 1.05
_FP16 = "asimdhp"
_STALL = 1.2
_SLOW_US = 100_000  # A few calls of such a model are as steady as many of a quick one.


def compare_settings(
    evaluator: FullEvaluator, memory: Memory, job: ModelJob, own: ModelRun, *, low_too: bool
) -> tuple[list[StockSetting], float | None]:
    """Times the stock model at each setting. `own` is its profiled run with the settings that were asked for.

    Also returns how many times as long it takes without flush-to-zero, if it then stalls.
    """
    asked = evaluator.conditions.threads
    job = job.model_copy(update={"seconds": 0}) if (own.us or 0) > _SLOW_US else job

    def run(threads: int, **changes: object) -> ModelRun:
        return memory.timing(evaluator.on_threads(threads), job.model_copy(update=changes)).stock

    counts = sorted({asked, *(count for count in _THREADS if count <= evaluator.device.cores)})
    runs = {
        (threads, each, True): own if (threads, each) == (asked, job.precision) else run(threads, precision=each)
        for threads in counts
        for each in (get_args(Precision) if low_too else ("fp32",))
    }
    stall = None
    if not evaluator.conditions.estimated:  # The simulated cores do not stall.
        runs[asked, job.precision, False] = unflushed = run(asked, flush_to_zero=False, profile=True)
        stall = stall_of(own, unflushed)
    settings = [
        StockSetting(
            threads=threads,
            precision=precision,
            flush_to_zero=flush,
            speedup=gain(own, each),
            **each.model_dump(include={"us", "cycles", "error", "problem"}),
        )
        for (threads, precision, flush), each in runs.items()
    ]
    return settings, stall


def stall_of(flushed: ModelRun, unflushed: ModelRun) -> float | None:
    """Returns how many times as long a model takes without flush-to-zero, if that is clearly longer.

    The operators' shortest times must show it too, since a busy device lengthens only the others.
    """
    ratio = gain(unflushed, flushed) or 0
    fast, slow = (sum(time.cost for time in run.operators) for run in (flushed, unflushed))
    return ratio if ratio > _STALL and slow > _STALL * fast else None


def advice_on(
    settings: Sequence[StockSetting], engine: str, device: Device, asked_threads: int, tuned_speedup: float | None
) -> list[str]:
    """Returns a sentence on the best thread count, and on low precision, where either beats the kernels."""
    to_beat = max(tuned_speedup or 1, _CLEAR_GAIN)
    asked = "low" if device.precision == "fp16" else "fp32"
    full = _fastest([each for each in settings if each.precision == asked and each.threads != asked_threads])
    low = _fastest([each for each in settings if each.precision == "low" and each.threads == asked_threads])
    against = f", which beats the kernels' {text.speedup(tuned_speedup)}" if tuned_speedup else ""
    advice = []
    if full and (full.speedup or 0) > to_beat:
        again = f"; tune on top of that with --threads {full.threads}" if tuned_speedup else ""
        threads = text.count(full.threads, "thread")
        advice.append(f"Stock {engine} on {threads} is {text.speedup(full.speedup)} as fast{against}{again}.")
    # Any other CPU runs the same code at both precisions, so a difference there is noise.
    if low and _FP16 in device.features and (low.speedup or 0) > to_beat:
        price = "" if low.error is None else f"; its outputs are off by up to {low.error:.1e}"
        ratio = "an estimated " * (device.timing == "estimated") + text.speedup(low.speedup)
        advice.append(f"Stock {engine} at low precision is {ratio} as fast{against}{price}.")
    return advice


def _fastest(settings: Sequence[StockSetting]) -> StockSetting | None:
    return max(
        (each for each in settings if each.flush_to_zero), key=lambda setting: setting.speedup or 0, default=None
    )
