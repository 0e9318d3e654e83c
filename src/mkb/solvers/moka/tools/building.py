"""Gathers what the Debugger is shown of a failed build."""

from functools import partial

from mkb.compiler.device import Device
from mkb.judge.evaluation import Evaluation
from mkb.solvers.mnn_form.framework import stock_framework
from mkb.solvers.mnn_form.lookup import look_up
from mkb.solvers.moka.tools.errors import extract_errors, names_mnn
from mkb.solvers.moka.tools.repository import Files, framework_files, render_tree
from mkb.solvers.moka.tools.symbols import look_up_invented


def build_evidence(evaluation: Evaluation, kernel: Files, device: Device) -> dict[str, object]:
    """Returns the errors, the real declarations nearest to the names that were invented, and the tree of files."""
    diagnostics = evaluation.diagnostics
    if evaluation.conditions.form == "mnn":
        mnn = stock_framework(device.platform)
        return {
            "errors": extract_errors(diagnostics, kernel, mnn.headers, partial(names_mnn, kernel=kernel)),
            "invented": look_up(diagnostics, kernel, mnn, device),
            "tree": render_tree({"kernel": kernel, "MNN": mnn.headers}),
        }
    framework = framework_files()
    return {
        "errors": extract_errors(diagnostics, kernel, framework),
        "invented": look_up_invented(diagnostics, {**framework, **kernel}, device),
        "tree": render_tree({"kernel": kernel, "include": framework}),
    }
