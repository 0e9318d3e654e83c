"""Derives from a device and a user's options the features that kernels get, and the conditions of their results."""

from mkb.compiler.device import Device
from mkb.engines.registry import BEST, engine_named, installed_for, meant_by
from mkb.errors import MkbError
from mkb.judge.evaluation import JUDGE_VERSION, Conditions
from mkb.pipeline.options import Measuring


def with_engines(device: Device) -> Device:
    """Returns the device with a note of the engines that this machine has for it."""
    return device.model_copy(update={"engines": _installed(device)})


def engines_for(device: Device, options: Measuring) -> tuple[str, ...]:
    """Returns the engines to time against."""
    return (device.engines or _installed(device)) if options.engine == BEST else (options.engine,)


def _installed(device: Device) -> tuple[str, ...]:
    """Where no engine is installed, returns the default one, so that the error is about that."""
    return installed_for(device.platform) or (Measuring().engine,)


def as_kernels_see(device: Device, options: Measuring) -> Device:
    """Returns the device with only the features that kernels may use, with their precision, and with their engines.

    Beside several engines, a kernel may use whatever one of them may.
    """
    limited = options.isa == "engine" and all(engine_named(name).avx2_at_most for name in meant_by(options.engine))
    chosen = {"precision": options.precision, "engines": engines_for(device, options)}
    return (device.within_avx2() if limited else device).model_copy(update=chosen)


def check_suits(device: Device, options: Measuring) -> None:
    """Raises MkbError if the device cannot measure kernels under these options."""
    if device.timing != "none" and options.engine != BEST:
        _check_offers(device, options.engine)
    if options.precision == "fp16" and "asimdhp" not in device.features:
        title = "an engine" if options.engine == BEST else engine_named(options.engine).title
        lacking = f"{title} has no fp16 arithmetic on {device.model}"
        cure = "--target sim:cortex-a715, or a phone from 2018 or later"
        raise MkbError("no_fp16", f"{lacking}, and would compute in fp32; use {cure}")
    if device.timing == "estimated" and options.threads > 1:
        raise MkbError(
            "bad_option",
            f"{device.model} runs one thread, since the estimate has no model of how cores share their caches and wait "
            "for each other; leave out --threads",
        )


def _check_offers(device: Device, name: str) -> None:
    engine = engine_named(name)
    if reason := engine.why_not_on(device.platform):
        raise MkbError("bad_option", f"{reason}; choose another --engine")
    if device.engines and name not in device.engines and device.system != "android":  # A builder sends a phone its own.
        raise MkbError(
            f"no_{name}",
            f"the worker of {device.model} lacks {engine.title}; there, {engine.how_to_install(device.platform)}, and "
            "start the worker again",
        )


def conditions_of(device: Device, options: Measuring, compiler: str) -> Conditions:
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
        engine_release=", ".join(map(_release, engines_for(device, options))),
        timing=device.timing,
    )


def are_current(conditions: Conditions) -> bool:
    """Returns whether this release can still measure under those conditions."""
    releases = set(conditions.engine_release.split(", "))
    return conditions.judge == JUDGE_VERSION and releases <= set(map(_release, meant_by(conditions.engine)))


def _release(name: str) -> str:
    engine = engine_named(name)
    return f"{engine.title} {engine.version()}"
