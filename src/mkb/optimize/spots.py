"""Where a model's time goes, and tasks for the places that take the most."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import onnx
from onnx import numpy_helper

from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.mnn.model_file import Outline
from mkb.optimize.attribution import Owners, clusters_of, stem
from mkb.optimize.clusters import Cluster, Shapes, gather
from mkb.optimize.model import Model
from mkb.optimize.race import OperatorTime
from mkb.tasks.importing.feeds import settle
from mkb.tasks.importing.isolation import isolated
from mkb.tasks.importing.network import Network, analyse
from mkb.tasks.importing.single import Piece
from mkb.tasks.importing.split import Group, Groups, task_of
from mkb.tasks.importing.trace import label, trace
from mkb.tasks.task import Task

# The gain from a kernel for less of the time than this would be lost in the noise of timing the whole model.
LEAST_SHARE = 0.01

_TRACE_SECONDS = 1800
_COPYING = "Raster"


class Spot(Frozen):
    """Places in the model that do the same work, and MNN's time in all of them together."""

    operators: str
    shapes: str = ""
    nodes: tuple[str, ...]
    us: float
    share: float
    copying_us: float  # The part of `us` in which MNN only rearranges data for them.


class Site(Frozen):
    """One place where a kernel can go."""

    tensors: Mapping[str, str]  # From the task's names to the graph's.
    constants: tuple[bytes, ...]  # TensorProtos that it reads, and that are not among the graph's initializers.
    shapes: Shapes  # By the graph's names, where they are not the task's.


class HotSpot(Frozen):
    spot: Spot
    task: Task | None = None
    sites: tuple[Site, ...] = ()
    problem: str | None = None  # Why it has no task.


@dataclass
class _Tally:
    operators: str
    shapes: str = ""
    nodes: list[str] = field(default_factory=list)
    times: list[OperatorTime] = field(default_factory=list)
    group: Group | None = None
    sites: list[Site] = field(default_factory=list)
    problem: str | None = None

    @property
    def us(self) -> float:
        return sum(time.us for time in self.times)

    def spot(self, total_us: float) -> Spot:
        return Spot(
            operators=self.operators,
            shapes=self.shapes,
            nodes=tuple(self.nodes),
            us=self.us,
            share=self.us / total_us,
            copying_us=sum(time.us for time in self.times if time.type == _COPYING),
        )


def mnn_spots(times: Sequence[OperatorTime]) -> list[Spot]:
    """With no ONNX graph to go by, each of MNN's operators is a spot, with the copies that are made for it."""
    by_name = defaultdict(list)
    for time in times:
        by_name[stem(time.name)].append(time)
    tallies = (_Tally(_types(own), nodes=[name], times=own) for name, own in by_name.items())
    return [tally.spot(sum(time.us for time in times)) for tally in _longest_first(tallies)]


def onnx_spots(
    model: Model, outline: Outline, times: Sequence[OperatorTime], most: int
) -> tuple[list[Spot], list[HotSpot]]:
    """Every spot, the longest first, and the hot ones, of which up to `most` have a task."""
    return isolated(partial(_onnx_spots, model, outline, times, most), _TRACE_SECONDS)


def _onnx_spots(
    model: Model, outline: Outline, times: Sequence[OperatorTime], most: int
) -> tuple[list[Spot], list[HotSpot]]:
    # No input counts as a constant here, since the tuned model must take any values.
    network = analyse(onnx.load_from_string(model.content))
    clusters = clusters_of(network, outline)
    owners, by_cluster = Owners(outline, clusters), defaultdict(list)
    for time in times:
        by_cluster[clusters.get(owners.of(time.name) or "")].append(time)

    groups = Groups(network)
    tallies: dict[Hashable, _Tally] = {None: _Tally("(not traced to a node)", times=by_cluster[None])}
    for cluster in gather(trace(network, *settle(network, model.given)), clusters, network):
        tally = _tally_for(cluster, tallies, groups, network)
        tally.nodes.append(label(cluster.part.node))
        tally.times += by_cluster[cluster.name]

    total_us = sum(time.us for time in times)
    ranked = _longest_first(tallies.values())
    hot = [tally for tally in ranked if tally.nodes and tally.us >= LEAST_SHARE * total_us][:most]
    return [tally.spot(total_us) for tally in ranked], [_with_task(tally, total_us, model.name) for tally in hot]


def _tally_for(cluster: Cluster, tallies: dict[Hashable, _Tally], groups: Groups, network: Network) -> _Tally:
    """Clusters share a tally where one kernel would serve them all."""
    piece = cluster.part.piece
    if isinstance(piece, MkbError):
        return tallies.setdefault((cluster.operators, piece.message), _Tally(cluster.operators, problem=piece.message))
    group, names = groups.add(cluster.part, piece)
    tally = tallies.setdefault(group, _Tally(cluster.operators, _shapes(group), group=group))
    tally.operators = max(tally.operators, cluster.operators, key=len)
    tally.sites.append(_site(cluster, piece, names, network))
    return tally


def _site(cluster: Cluster, piece: Piece, names: Mapping[str, str], network: Network) -> Site:
    tensors, constants = {formal: name for name, formal in names.items()}, []
    for name, value in {**cluster.part.inputs, **piece.constants}.items():
        if name in piece.constants or (name in network.constants and name not in network.initializers):
            tensors[names[name]] = f"{cluster.name}/mkb/{names[name]}"
            constants.append(numpy_helper.from_array(value, tensors[names[name]]).SerializeToString())
    return Site(tensors=tensors, constants=tuple(constants), shapes=cluster.shapes)


def _with_task(tally: _Tally, total_us: float, source: str) -> HotSpot:
    spot = tally.spot(total_us)
    if not tally.group:
        return HotSpot(spot=spot, problem=tally.problem)
    try:
        return HotSpot(spot=spot, task=task_of(tally.group, source), sites=tuple(tally.sites))
    except MkbError as error:
        return HotSpot(spot=spot, problem=error.message)


def _shapes(group: Group) -> str:
    weights = (value.shape for value in group.constants.values() if value.ndim > 1)
    return ", ".join("x".join(map(str, shape)) or "scalar" for shape in (*(t.shape for t in group.inputs), *weights))


def _types(times: Iterable[OperatorTime]) -> str:
    return "+".join(Counter(time.type for time in times if time.type != _COPYING)) or _COPYING


def _longest_first(tallies: Iterable[_Tally]) -> list[_Tally]:
    return sorted((tally for tally in tallies if tally.times), key=lambda tally: -tally.us)
