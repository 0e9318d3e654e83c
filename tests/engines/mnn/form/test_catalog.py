"""On every task of the catalog, a kernel of the task's kind takes the place of MNN's own operator."""

import re

import pytest

from mkb import load_task
from mkb.engines.mnn.placement import GEOMETRIC, place
from mkb.pipeline.building import BuildStage
from mkb.pipeline.options import Measuring
from mkb.pipeline.running import DeviceStage
from mkb.tasks import catalog
from tests.engines.mnn.form.kernels import wrong
from tests.support import checked


@pytest.mark.sweep
def test_a_wrong_kernel_of_its_kind_is_wrong_on_every_task(mnn_tree):
    builder, host = BuildStage(), DeviceStage()
    tasks = [load_task(name).model_copy(update={"other_cases": ()}) for name in catalog.listings()]
    placements = {task.id: place(task, builder.sandbox) for task in tasks}
    results = {}
    for kind in ("atomic", "geometric", "composite"):
        of_kind = [task for task in tasks if placements[task.id].kind == kind]
        names = {
            f"{task.operator}, {task.case.inputs[0].size}, {task.case.results[0].size}"
            if kind == "composite"
            else placements[task.id].replaces
            for task in of_kind
        }
        kernel = wrong(kind, sorted(names))
        assert kernel.kind == kind
        built = builder.compile(kernel, host.device, Measuring(form="mnn", timeout=30))
        assert built.build.binary, built.build.diagnostics
        for task in of_kind:
            results[task.id] = checked(host, task, builder.complete(task, kernel, host.device, built))

    assert len(results) == 190
    assert {name: result.message for name, result in results.items() if result.status != "wrong_result"} == {}
    # The wrong values are the kernel's: the outputs were not merely left alone.
    assert [
        name for name, result in results.items() if "unwritten" in result.message or "never" in result.message
    ] == []


def test_the_geometric_types_are_those_with_a_geometry_computer_and_no_execution(mnn_tree):
    def types_in(folder, registration):
        text = "".join(path.read_text(errors="replace") for path in (mnn_tree / folder).rglob("*.cpp"))
        return {
            name for call in re.findall(rf"{registration}\(([^;]*)", text) for name in re.findall(r"OpType_(\w+)", call)
        }

    with_geometry = types_in("source/geometry", "registerGeometryComputer")
    assert with_geometry - types_in("source/backend/cpu", r"REGISTER_CPU_OP_CREATOR\w*") >= GEOMETRIC
