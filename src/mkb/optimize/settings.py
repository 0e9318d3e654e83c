"""Times stock MNN at other thread counts and at low precision, which an app gets with no kernel at all."""

from collections.abc import Sequence
from typing import get_args

from mkb.compiler.device import Device
from mkb.optimize.outcome import StockSetting
from mkb.pipeline.evaluator import FullEvaluator
from mkb.pipeline.models import ModelJob, ModelRun, Precision, gain
from mkb.reports import text

_THREADS = (1, 2, 4)  # Few phones have more than four fast cores.
# Settings are timed one after another and not in turns, so a smaller gain may be the machine's doing.
_CLEAR_GAIN = 1.05
_FP16 = "asimdhp"


def compare_settings(evaluator: FullEvaluator, job: ModelJob, own: ModelRun) -> list[StockSetting]:
    """Times the stock model at each setting. `own` is its run with the threads and precision that were asked for."""
    asked = evaluator.conditions.threads
    settings = []
    for threads in sorted({asked, *(count for count in _THREADS if count <= evaluator.device.cores)}):
        for precision in get_args(Precision):
            changed = job.model_copy(update={"precision": precision})
            run = (
                own
                if (threads, precision) == (asked, job.precision)
                else evaluator.on_threads(threads).time_model(changed).stock
            )
            measured = run.model_dump(include={"us", "cycles", "error", "problem"})
            settings.append(StockSetting(threads=threads, precision=precision, speedup=gain(own, run), **measured))
    return settings


def advice_on(
    settings: Sequence[StockSetting], device: Device, asked_threads: int, tuned_speedup: float | None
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
        advice.append(f"Stock MNN on {threads} is {text.speedup(full.speedup)} as fast{against}{again}.")
    # Any other CPU runs the same code at both precisions, so a difference there is noise.
    if low and _FP16 in device.features and (low.speedup or 0) > to_beat:
        price = "" if low.error is None else f"; its outputs are off by up to {low.error:.1e}"
        ratio = "an estimated " * (device.timing == "estimated") + text.speedup(low.speedup)
        advice.append(f"Stock MNN at low precision is {ratio} as fast{against}{price}.")
    return advice


def _fastest(settings: Sequence[StockSetting]) -> StockSetting | None:
    return max(settings, key=lambda setting: setting.speedup or 0, default=None)
