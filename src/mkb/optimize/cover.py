"""Covers a model with regions for the library's graph kernel, and fits the hot spots' own kernels in between."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from mkb.engines.engine import Region
from mkb.graphs.flattening import Linear
from mkb.graphs.lowering import Lowered, Step
from mkb.graphs.partition import Part, Partition
from mkb.kernels import library
from mkb.kernels.kernel import Kernel
from mkb.optimize.spots import LEAST_SHARE, Site
from mkb.optimize.tuning import Winner
from mkb.tasks.elements import stored
from mkb.tasks.task import Constant, Ports, Tensor
from mkb.tuning.tunables import Values, with_values

_MOST_REGIONS = 6  # Each costs a conversion and a timing of the whole model.
_REFUSAL = re.compile(r"node (\d+) \((\w+)\): (.*?)(?: \(last printed|$)", re.DOTALL)


@dataclass(frozen=True)
class Placed:
    """A kernel in its place in a model."""

    candidate: str  # The library's region or the hot spot's task that it is there for.
    region: Region
    steps: frozenset[str]
    origins: tuple[
        str, ...
    ] = ()  # For the library's graph kernel, the step that each of the region's nodes comes from.
    linear: Linear | None = None  # A layer that the model must be rewritten for.


def coverable(graph: Lowered) -> frozenset[str]:
    """Returns the steps that the library's graph kernel is expected to take."""
    return frozenset().union(*(part.steps for part in Partition(graph, library.GRAPH_OPERATORS).parts()))


@dataclass(frozen=True)
class Cover:
    """The candidates for a model: the library's regions that take a share of its time, and the winners."""

    graph: Lowered
    share_of: Callable[[Collection[str]], float]  # The share of the stock model's time that some steps take.
    winners: Sequence[Winner] = ()
    refused: Mapping[str, str] = field(default_factory=dict)  # The steps that the graph kernel threw on, and why.
    values: Values = field(default_factory=dict)  # For the graph kernel's tunables.

    @cached_property
    def partition(self) -> Partition:
        return Partition(self.graph, library.GRAPH_OPERATORS, self.refused)

    @cached_property
    def regions(self) -> dict[str, Part]:
        parts = [part for part in self.partition.parts() if self.share_of(part.steps) >= LEAST_SHARE]
        largest = sorted(parts, key=lambda part: self.share_of(part.steps))[-_MOST_REGIONS:]
        return {f"region {number}": part for number, part in enumerate((p for p in parts if p in largest), 1)}

    @property
    def candidates(self) -> list[str]:
        """The names of the winners and then of the regions, each with the least promising first."""
        regions = sorted(self.regions, key=lambda name: self.share_of(self.regions[name].steps))
        return [*(name for name in reversed(self._sites) if self._sites[name]), *regions]

    @property
    def unplaced(self) -> dict[str, str]:
        reason = "a kernel that saves more has its nodes, or they depend on other tensors' shapes"
        return {name: reason for name, sites in self._sites.items() if not sites}

    def place(self, names: Collection[str]) -> list[Placed]:
        """Returns the kernels of these candidates. A winner cuts the regions that it is in."""
        own = [each for name in self._sites if name in names for each in self._sites[name]]
        chosen = {name: part for name, part in self.regions.items() if name in names}
        within = frozenset().union(*(part.steps for part in chosen.values()))
        parts = self.partition.parts(within, [each.steps for each in own])
        homes = (next(name for name, whole in chosen.items() if part.steps & whole.steps) for part in parts)
        return [*own, *map(self._for_the_library, homes, parts)]

    def after_refusal(self, placed: Placed, problem: str) -> "Cover | None":
        """Returns the cover without the node that a problem names, or None if that is no node of this kernel's."""
        found, nodes = _REFUSAL.search(problem), placed.region.nodes
        if not found or not (number := int(found[1])) < len(placed.origins) or nodes[number].operator != found[2]:
            return None
        step, reason = self.graph.steps[placed.origins[number]], f"the library's graph kernel refused it: {found[3]}"
        # A model repeats its layers, and each round costs a conversion, so the nodes that are like it go too. Once
        # the kernel has twice said the same of an operator, the shapes are not the cause.
        again = any(
            self.graph.steps[name].operator == step.operator and why == reason for name, why in self.refused.items()
        )
        kind = self._kind(step, any_shapes=again)
        alike = (name for name, each in self.graph.steps.items() if self._kind(each, any_shapes=again) == kind)
        return replace(self, refused={**self.refused, **dict.fromkeys(alike, reason)})

    def _kind(self, step: Step, *, any_shapes: bool) -> object:
        tensors = [self.graph.tensors[name] for name in (*step.reads, *step.writes) if step.nodes]
        operands = [(type(each), each.dtype, any_shapes or each.shape) for each in tensors]
        return [(node.operator, node.attributes) for node in step.nodes], operands

    @cached_property
    def kernel(self) -> Kernel:
        """The graph kernel for all that the model might give it, so that no other cover compiles it again."""
        parts = Partition(self.graph, library.GRAPH_OPERATORS).parts()
        nodes = tuple(node for part in parts for node in part.nodes)
        constants = tuple(each for part in parts for each in part.inputs if isinstance(each, Constant))
        unusual = library.beyond_layers(Ports(inputs=constants, outputs=(), nodes=nodes))
        return with_values(library.graph_kernel({node.operator for node in nodes}, unusual), self.values)

    @cached_property
    def _with_any_operator(self) -> Partition:
        return Partition(self.graph, {node.operator for step in self.graph.steps.values() for node in step.nodes})

    def _for_the_library(self, name: str, part: Part) -> Placed:
        kernel_name = f"Graph_{self.kernel.hash[:8]}"
        region = Region(kernel_name, self.kernel, part.inputs, part.outputs, part.nodes, resizable=True)
        return Placed(name, region, part.steps, part.origins)

    @cached_property
    def _sites(self) -> dict[str, list[Placed]]:
        """Each winner's places. Of two winners that want the same nodes, the one that saves more has them."""
        taken: set[str] = set()
        places: dict[str, list[Placed]] = {}
        for winner in sorted(self.winners, key=lambda each: -each.saving):
            places[winner.task.id] = []
            for site in winner.sites:
                if taken.isdisjoint(site.steps) and (region := self._for_a_winner(winner, site)):
                    taken |= site.steps
                    places[winner.task.id].append(Placed(winner.task.id, region, site.steps, linear=site.linear))
        return places

    def _for_a_winner(self, winner: Winner, site: Site) -> Region | None:
        task, flattened = winner.task, site.linear.names if site.linear else {}
        inputs = tuple(_with_weights(task.case.inputs, site))
        # The task has its shape arithmetic folded, which holds only while what it measured keeps its shape.
        given = {site.in_model[each.name] for each in task.case.variables}
        measured = [name for name in self._with_any_operator.waits_for(site.steps) if name not in given]
        if measured and not (task.case.nodes and self.graph.tensors.keys() >= set(measured)):
            return None
        extra = {f"measured_{number}": name for number, name in enumerate(measured)}
        return Region(
            kernel_name=f"{task.operator.replace('+', '_')[:40]}_{winner.kernel.hash[:8]}",
            kernel=winner.kernel,
            inputs=(
                *inputs,
                *(self.graph.tensors[name].model_copy(update={"name": own}) for own, name in extra.items()),
            ),
            outputs=task.case.outputs,
            nodes=task.case.nodes,
            attributes=task.case.attributes,
            in_model={own: flattened.get(name, name) for own, name in {**site.in_model, **extra}.items()},
        )


def _with_weights(inputs: Sequence[Tensor | None], site: Site) -> Iterator[Tensor | None]:
    for tensor in inputs:
        if isinstance(tensor, Constant):
            yield tensor.model_copy(update={"data": tensor.pack(stored(site.constants[tensor.name]))})
        else:
            yield tensor
