"""Splits a model into the largest parts that one kernel can compute."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

from mkb.graphs.lowering import Lowered, Step
from mkb.tasks.task import Node, Tensor


@dataclass(frozen=True)
class Part:
    """Steps that no path leaves and comes back to, with a copy of the shape arithmetic that they depend on."""

    steps: frozenset[str]  # Those that have work to do at run time.
    nodes: tuple[Node, ...]
    origins: tuple[str, ...]  # The step that each node comes from.
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]


class Partition:
    """Sorts a model's steps for a kernel that knows `operators`. `refused` says why it does not take certain steps.

    Shape arithmetic is a step whose result follows from constants and from the shapes of tensors. A kernel works that
    out when it prepares, so every part that needs such a step gets a copy of it.
    """

    def __init__(self, graph: Lowered, operators: Collection[str], refused: Mapping[str, str] | None = None) -> None:
        self._graph = graph
        self._makers = {name: step for step in graph.steps.values() for name in step.writes}
        self._measured: dict[str, frozenset[str]] = {}  # For a result of shape arithmetic, whose shapes it rests on.
        self._reads: dict[str, frozenset[str]] = {}  # For any other step, the run-time tensors that it waits for.
        self.left: dict[str, str] = {}  # The steps that the kernel cannot take, each with the reason.
        for name, step in graph.steps.items():
            problem = step.problem or (refused or {}).get(name) or self._problem(step, operators)
            sources = self._sources(step.reads)
            if not problem and (step.operator in ("Shape", "Size") or all(map(self._is_known, step.reads))):
                self._measured |= dict.fromkeys(step.writes, sources)
                continue
            self._reads[name] = sources
            # An engine may skip a node that has an empty output, and a part's other outputs with it.
            if problem or not all(graph.tensors[output].size for output in step.writes):
                self.left[name] = problem or "its output is empty"

    def parts(self, within: Collection[str] | None = None, taken: Sequence[Collection[str]] = ()) -> list[Part]:
        """Returns the parts in order. They keep `within` those steps, and out of the groups that are `taken`."""
        unit = {name: name for name in self._reads} | {name: min(group) for group in taken for name in group}
        closed = {*self.left, *(name for group in taken for name in group)}
        usable = {name for name in self._reads if name not in closed and (within is None or name in within)}
        before: dict[str, set[str]] = defaultdict(set)
        for name, sources in self._reads.items():
            before[unit[name]] |= {unit[self._makers[each].name] for each in sources if each in self._makers}
            before[unit[name]].discard(unit[name])

        # A step's stage is the most times that any path to it has left the kernel's steps.
        stages: dict[str, int] = {}
        for name in TopologicalSorter(before).static_order():
            leaves = name not in usable
            stages[name] = max((stages[each] + (leaves and each in usable) for each in before[name]), default=0)
        by_stage = defaultdict(set)
        for name in usable:
            by_stage[stages[name]].add(name)
        return [self._part(frozenset(steps)) for _, steps in sorted(by_stage.items())]

    def waits_for(self, steps: Collection[str]) -> list[str]:
        """Returns the run-time tensors from outside the steps whose values or shapes the steps depend on."""
        own = [self._graph.steps[name] for name in steps]
        sources = self._sources(name for step in own for name in step.reads)
        return sorted(sources.difference(name for step in own for name in step.writes))

    def _problem(self, step: Step, operators: Collection[str]) -> str | None:
        if unknown := [node.operator for node in step.nodes if node.operator not in operators]:
            return f"the library's graph kernel has no {unknown[0]}"
        if not all(map(self._is_known, step.structural)):
            return "its output's shape depends on the data"
        return None

    def _is_known(self, tensor: str) -> bool:
        return tensor in self._graph.constants or tensor in self._measured

    def _sources(self, tensors: Iterable[str]) -> frozenset[str]:
        varying = (name for name in tensors if name not in self._graph.constants)
        return frozenset(source for name in varying for source in self._measured.get(name, (name,)))

    def _part(self, names: frozenset[str]) -> Part:
        graph, members = self._graph, []
        needed: set[str] = set()
        for step in reversed(list(graph.steps.values())):
            if step.name in names or (step.name in self._measured and not needed.isdisjoint(step.writes)):
                members.append(step)
                needed.update(step.reads)
        pairs = [(node, step.name) for step in reversed(members) for node in step.nodes]
        made = [name for node, _ in pairs for name in node.outputs if name]
        read = dict.fromkeys(name for node, _ in pairs for name in node.inputs if name)
        wanted = self._sources(graph.outputs).union(*(each for name, each in self._reads.items() if name not in names))
        inputs = sorted(read.keys() - made, key=lambda name: (name in graph.constants, name))
        return Part(
            steps=names,
            nodes=tuple(node for node, _ in pairs),
            origins=tuple(origin for _, origin in pairs),
            inputs=tuple(graph.tensors[name] for name in inputs),
            outputs=tuple(graph.tensors[name] for name in made if name in wanted),
        )
