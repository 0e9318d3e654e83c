"""The kernel for any graph. It takes most of a minute to build, so all of its tests share one build for each target."""

import re
from pathlib import Path

import pytest
import yaml

from mkb import load_task
from mkb.kernels.kernel import Kernel
from mkb.kernels.library import GRAPH, SINGLE_OPERATORS, find_kernel, graph_kernel, kernel_for, library_kernel
from mkb.targets.plan import Plan
from mkb.tasks import catalog
from mkb.tasks.task import Node
from tests.library.checking import SEED, TIMEOUT_S, Checker, tasks_of, without_own_shape
from tests.library.random_graphs import RandomGraph
from tests.support import program, sampled
from tests.tasks.writing import unchecked_tasks

HERE = Path(__file__).parent
SPELLINGS = yaml.safe_load((HERE / "spellings.yaml").read_text())
SPELT = [(steps, nodes) for steps, graphs in SPELLINGS["steps"].items() for nodes in graphs]
sweep = pytest.mark.sweep


def graph_task(folder, nodes, inputs=SPELLINGS["inputs"], **more):
    words = set(re.findall(r"\w+", " ".join(nodes)))
    used = {name: entry for name, entry in inputs.items() if name in words}
    path = folder / "graph.yaml"
    path.write_text(yaml.safe_dump({"nodes": nodes, "inputs": used, **more, "tasks": [{"id": "graph"}]}))
    return unchecked_tasks(path)[0]


def blocks():
    return [load_task(name) for name in catalog.listings(catalog.suite_named("blocks"))]


def odd_cases():
    return [task for path in sorted((HERE / "graphs").glob("*.yaml")) for task in unchecked_tasks(path)]


@pytest.fixture(scope="module")
def host():
    return Checker("host")


@pytest.fixture(scope="module")
def kernel():
    return library_kernel(GRAPH)


@pytest.fixture(scope="module")
def probe(host, kernel):
    """Returns a function that gives what graph_probe.cpp says of a task."""
    headers = {name: text for name, text in kernel.files.items() if name.endswith(".hpp")}
    built = host.build(Kernel(files={**headers, "probe.cpp": (HERE / "graph_probe.cpp").read_text()}))
    return lambda task: host.problem(Plan.for_task(task, SEED, 1, TIMEOUT_S), built)


def test_the_blocks_all_share_one_kernel():
    assert {kernel_for(task).hash for task in blocks()} == {library_kernel(GRAPH).hash}


def test_a_graph_gets_the_kernels_of_the_operators_that_it_needs(tmp_path):
    kernel = kernel_for(graph_task(tmp_path, ["a = Atan(image)", "y = Conv(a, skip)"]))

    assert {"Atan.cpp", "Conv.cpp"} <= kernel.files.keys() - graph_kernel(["Conv"]).files.keys()
    assert kernel.sources == ["Graph.cpp"]


def test_a_graph_with_an_unknown_operator_gets_no_kernel(tmp_path):
    assert find_kernel(graph_task(tmp_path, ["a = Hardmax(x)", "y = Relu(a)"])) is None


def test_a_quantized_layer_alone_gets_its_own_kernel():
    task = load_task(next(iter(catalog.listings(catalog.suite_named("quantized")))))

    assert kernel_for(task).sources[0].startswith("Quantized")


@sweep
@pytest.mark.parametrize(("steps", "nodes"), SPELT, ids=[steps for steps, _ in SPELT])
def test_a_layer_is_recognised_and_right_however_it_is_spelt(host, kernel, probe, steps, nodes, tmp_path):
    task = graph_task(tmp_path, nodes)

    assert f"[{steps}]" in probe(task)
    assert host.problems(kernel, [task], both=False) == []


@sweep
def test_the_shapes_of_every_operator_s_outputs_are_known(probe, tmp_path):
    for operator in sorted(SINGLE_OPERATORS):
        for task in map(without_own_shape, tasks_of(operator, tmp_path)):
            names = ([each.name if each else "" for each in side] for side in (task.case.inputs, task.case.outputs))
            node = Node(operator=operator, inputs=next(names), outputs=next(names), attributes=task.case.attributes)
            ports = {side: tuple(filter(None, getattr(task.case, side))) for side in ("inputs", "outputs")}
            case = task.case.model_copy(update={"nodes": (node,), "attributes": {}, **ports})

            said = probe(task.model_copy(update={"case": case, "other_cases": ()}))

            assert re.search(r"\[[\w ]*\]|neither crop nor keep", said), f"{task.id} ({operator}): {said}"


@sweep
@pytest.mark.parametrize("seed", range(SEED * 100, SEED * 100 + 20))
def test_a_random_graph_is_right(host, kernel, seed, tmp_path):
    graph = RandomGraph(seed)

    assert (
        host.problems(kernel, [graph_task(tmp_path, graph.nodes, graph.inputs, outputs=graph.outputs)], both=False)
        == []
    )


@sweep
def test_the_blocks_are_correct_and_general(host, kernel):
    assert host.problems(kernel, [*blocks(), *odd_cases()], both=False) == []


@sweep
@pytest.mark.parametrize("precision", sampled(["fp32", "fp16"], ["fp16"]))
def test_the_blocks_are_correct_and_general_on_arm64_at_their_small_shapes(kernel, precision):
    program("aarch64-linux-gnu-g++")
    program("qemu-aarch64", "qemu-aarch64-static")
    tasks = [*map(without_own_shape, blocks()), *odd_cases()]

    assert Checker("qemu-arm64", precision).problems(kernel, tasks, both=False) == []


@sweep
def test_a_node_that_cannot_be_run_is_named(host, kernel, tmp_path):
    (problem,) = host.problems(kernel, [graph_task(tmp_path, ["a = Relu(x)", "y = Atan(a)"])], both=False)

    assert "node 1 (Atan): " in problem
