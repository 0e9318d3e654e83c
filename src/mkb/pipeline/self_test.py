"""Checks that kernels can be judged on a target, part by part and then on a kernel with a known result."""

import os
import platform
from functools import partial

from mkb.compiler.build import check_compiles
from mkb.compiler.runtime import host_sandbox
from mkb.compiler.toolchain import cpu_flags, find_toolchain
from mkb.engines.registry import BEST, engine_named, installed_for
from mkb.errors import Checks, MkbError
from mkb.judge.evaluation import Evaluation
from mkb.kernels.kernel import Kernel
from mkb.kernels.library import library_kernel
from mkb.pipeline.conditions import as_kernels_see
from mkb.pipeline.evaluator import LocalEvaluator
from mkb.pipeline.options import Options
from mkb.system.home import home, scratch
from mkb.system.sandbox import ALL_GUARDS
from mkb.targets.cpu import host_device
from mkb.targets.registry import target_class
from mkb.tasks.reference import check_onnxruntime

KNOWN_TASK = "erf_gelu_encoder"


def known_kernel() -> Kernel:
    return library_kernel("Erf")


def problem_with_known(evaluation: Evaluation) -> str | None:
    problem = evaluation.baseline_problem if evaluation.correct else evaluation.message
    return problem and f"the library's kernel for {KNOWN_TASK} did not get its known result: {problem}"


def checks_for(options: Options) -> Checks:
    """Returns the checks of `mkb doctor`, in the order in which an evaluation needs their parts."""
    target = target_class(options.target)
    of_libraries = {**_engines_checks(options, platform.machine()), "onnxruntime": check_onnxruntime}
    return {
        "cpu": partial(_cpu, options),
        "home": _home,
        "compiler": lambda: check_compiles(find_toolchain(), host_device()),
        **of_libraries,
        "sandbox": lambda: f"{', '.join(host_sandbox(ALL_GUARDS).guards.names())} and resource limits",
        **target.checks(options.target.partition(":")[2]),
        **(_engines_checks(options, target.platform()) if options.target != "host" else {}),
        "evaluation": partial(_evaluation, options, of_libraries),
    }


def _engines_checks(options: Options, where: str) -> Checks:
    names = installed_for(where) if options.engine == BEST else (options.engine,)
    return {part: check for name in names for part, check in engine_named(name).checks(where).items()}


def _cpu(options: Options) -> str:
    device = as_kernels_see(host_device(), options)
    return f"{device.model}; kernels get {' '.join(cpu_flags(device))}"


def _home() -> str:
    with scratch() as folder:
        if os.statvfs(folder).f_flag & os.ST_NOEXEC:
            raise MkbError("bad_home", f"{home()} is mounted noexec; set MKB_HOME to a folder where programs may run")
    return str(home())


def _evaluation(options: Options, needed: Checks) -> str:
    for check in needed.values():  # So that a library that does not load is named as the cause.
        check()
    from mkb.graphs.lookup import load_task

    result = LocalEvaluator(options).evaluate(load_task(KNOWN_TASK), known_kernel())
    if problem := problem_with_known(result):
        raise MkbError("self_test_failed", problem)
    summary = f"the library's kernel for {KNOWN_TASK}: {result.message}"
    return f"{summary}; guarded by {' and '.join(result.sandbox or ())}" if result.phone else summary
