"""Finds where a model's time goes, and makes tasks of the places that take the most."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import onnx
from onnx import numpy_helper

from mkb.engines.engine import Outline, Site
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.graphs.feeds import settle
from mkb.graphs.isolation import isolated
from mkb.graphs.network import Network, analyse
from mkb.graphs.single import Piece
from mkb.graphs.split import NodeGroup, NodeGroups, task_of
from mkb.graphs.trace import label, trace
from mkb.optimize.attribution import Owners, clusters_of, stem
from mkb.optimize.clusters import Cluster, gather
from mkb.pipeline.models import OperatorTime
from mkb.pipeline.user_model import UserModel
from mkb.tasks.task import Task

# Below this share of the time, a kernel's gain would be lost in the noise of timing the whole model.
LEAST_SHARE = 0.01

_TRACE_SECONDS = 1800
_COPYING = "Raster"


class Spot(Frozen):
    """Places in the model that do the same work, and MNN's time in all of them together."""

    operators: str
    shapes: str = ""
    nodes: tuple[str, ...]
    us: float | None = None
    share: float
    copying_us: float | None = None  # The part of `us` in which MNN only rearranges data for the nodes.
    # What a simulated core counts in place of those times.
    instructions: int | None = None
    copying_instructions: int | None = None

    @property
    def cost(self) -> float:
        return self.us or self.instructions or 0

    @property
    def copying_cost(self) -> float:
        return self.copying_us or self.copying_instructions or 0


class HotSpot(Frozen):
    spot: Spot
    task: Task | None = None
    sites: tuple[Site, ...] = ()
    problem: str | None = None  # Why the spot has no task.


@dataclass
class _Total:
    operators: str
    shapes: str = ""
    nodes: list[str] = field(default_factory=list)
    times: list[OperatorTime] = field(default_factory=list)
    group: NodeGroup | None = None
    sites: list[Site] = field(default_factory=list)
    problem: str | None = None

    @property
    def cost(self) -> float:
        return _cost(self.times)

    def spot(self, whole: float) -> Spot:
        spot = partial(
            Spot, operators=self.operators, shapes=self.shapes, nodes=tuple(self.nodes), share=self.cost / whole
        )
        copying = _cost(time for time in self.times if time.type == _COPYING)
        if self.times[0].us is None:
            return spot(instructions=round(self.cost), copying_instructions=round(copying))
        return spot(us=self.cost, copying_us=copying)


def mnn_spots(times: Sequence[OperatorTime]) -> list[Spot]:
    """Returns a spot for each of MNN's operators, with the copies made for it, for a model with no ONNX graph."""
    by_name = defaultdict(list)
    for time in times:
        by_name[stem(time.name)].append(time)
    totals = (_Total(_types(own), nodes=[name], times=own) for name, own in by_name.items())
    return [total.spot(_cost(times)) for total in _longest_first(totals)]


def onnx_spots(
    model: UserModel, outline: Outline, times: Sequence[OperatorTime], most: int
) -> tuple[list[Spot], list[HotSpot]]:
    """Returns every spot, the longest first, and up to `most` hot spots, each with a task if it can have one."""
    return isolated(partial(_onnx_spots, model, outline, times, most), _TRACE_SECONDS)


def _onnx_spots(
    model: UserModel, outline: Outline, times: Sequence[OperatorTime], most: int
) -> tuple[list[Spot], list[HotSpot]]:
    # No input counts as a constant here, since the tuned model must take any values.
    network = analyse(onnx.load_from_string(model.content))
    clusters = clusters_of(network, outline)
    owners, by_cluster = Owners(outline, clusters), defaultdict(list)
    for time in times:
        by_cluster[clusters.get(owners.of(time.name) or "")].append(time)

    groups = NodeGroups(network)
    totals: dict[Hashable, _Total] = {None: _Total("(not traced to a node)", times=by_cluster[None])}
    for cluster in gather(trace(network, *settle(network, model.given)), clusters, network):
        total = _total_for(cluster, totals, groups, network)
        total.nodes.append(label(cluster.part.node))
        total.times += by_cluster[cluster.name]

    whole = _cost(times)
    ranked = _longest_first(totals.values())
    hot = [total for total in ranked if total.nodes and total.cost >= LEAST_SHARE * whole][:most]
    return [total.spot(whole) for total in ranked], [_with_task(total, whole, model.name) for total in hot]


def _total_for(cluster: Cluster, totals: dict[Hashable, _Total], groups: NodeGroups, network: Network) -> _Total:
    """Returns the total that a cluster counts towards. Clusters share a total where one kernel would serve them all."""
    piece = cluster.part.piece
    if isinstance(piece, MkbError):
        return totals.setdefault((cluster.operators, piece.message), _Total(cluster.operators, problem=piece.message))
    group, names = groups.add(cluster.part, piece)
    total = totals.setdefault(group, _Total(cluster.operators, _shapes(group), group=group))
    total.operators = max(total.operators, cluster.operators, key=len)
    total.sites.append(_site(cluster, piece, names, network))
    return total


def _site(cluster: Cluster, piece: Piece, names: Mapping[str, str], network: Network) -> Site:
    tensors, constants = {formal: name for name, formal in names.items()}, []
    for name, value in {**cluster.part.inputs, **piece.constants}.items():
        if name in piece.constants or (name in network.constants and name not in network.initializers):
            tensors[names[name]] = f"{cluster.name}/mkb/{names[name]}"
            constants.append(numpy_helper.from_array(value, tensors[names[name]]).SerializeToString())
    return Site(tensors=tensors, constants=tuple(constants), shapes=cluster.shapes)


def _with_task(total: _Total, whole: float, source: str) -> HotSpot:
    spot = total.spot(whole)
    if not total.group:
        return HotSpot(spot=spot, problem=total.problem)
    try:
        return HotSpot(spot=spot, task=task_of(total.group, source), sites=tuple(total.sites))
    except MkbError as error:
        return HotSpot(spot=spot, problem=error.message)


def _cost(times: Iterable[OperatorTime]) -> float:
    return sum(time.cost for time in times)


def _shapes(group: NodeGroup) -> str:
    weights = (value.shape for value in group.constants.values() if value.ndim > 1)
    return ", ".join("x".join(map(str, shape)) or "scalar" for shape in (*(t.shape for t in group.inputs), *weights))


def _types(times: Iterable[OperatorTime]) -> str:
    return "+".join(Counter(time.type for time in times if time.type != _COPYING)) or _COPYING


def _longest_first(totals: Iterable[_Total]) -> list[_Total]:
    return sorted((total for total in totals if total.times), key=lambda total: -total.cost)
