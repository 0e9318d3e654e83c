"""Derives from a device and a user's options the features that kernels get, and the conditions of their results."""

from mkb.compiler.device import Device
from mkb.engines.registry import engine_named
from mkb.errors import MkbError
from mkb.judge.evaluation import JUDGE_VERSION, Conditions
from mkb.pipeline.options import Measuring


def as_kernels_see(device: Device, options: Measuring) -> Device:
    """Returns the device with only the features that kernels may use, and with their precision."""
    limited = options.isa == "engine" and engine_named(options.engine).avx2_at_most
    return (device.within_avx2() if limited else device).model_copy(update={"precision": options.precision})


def check_suits(device: Device, options: Measuring) -> None:
    """Raises MkbError if the device cannot measure kernels under these options."""
    engine = engine_named(options.engine)
    if device.timing != "none" and (reason := engine.why_not_on(device.platform)):
        raise MkbError("bad_option", f"{reason}; choose another --engine")
    if options.precision == "fp16" and "asimdhp" not in device.features:
        lacking = f"{engine.title} has no fp16 arithmetic on {device.model}"
        cure = "--target sim:cortex-a715, or a phone from 2018 or later"
        raise MkbError("no_fp16", f"{lacking}, and would compute in fp32; use {cure}")
    if device.timing == "estimated" and options.threads > 1:
        raise MkbError(
            "bad_option",
            f"{device.model} runs one thread, since the estimate has no model of how cores share their caches and wait "
            "for each other; leave out --threads",
        )


def conditions_of(device: Device, options: Measuring, compiler: str) -> Conditions:
    engine = engine_named(options.engine)
    return Conditions(
        form=options.form or "portable",
        device=device.model,
        threads=options.threads,
        cores=device.cores_for(options.threads),
        precision=options.precision,
        compiler=compiler,
        judge=JUDGE_VERSION,
        emulated=device.emulated,
        isa=options.isa,
        engine=options.engine,
        engine_release=f"{engine.title} {engine.version()}",
        timing=device.timing,
    )


def are_current(conditions: Conditions) -> bool:
    """Returns whether this release can still measure under those conditions."""
    engine = engine_named(conditions.engine)
    return (conditions.judge, conditions.engine_release) == (JUDGE_VERSION, f"{engine.title} {engine.version()}")
