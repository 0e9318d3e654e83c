"""Finds where a model's time goes, and makes tasks of the places that take the most."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import onnx

from mkb.engines.engine import Outline
from mkb.errors import MkbError
from mkb.frozen import Frozen
from mkb.graphs.feeds import AnyArray, settle
from mkb.graphs.flattening import Linear
from mkb.graphs.isolation import isolated
from mkb.graphs.network import Network, analyse
from mkb.graphs.residuals import residual_blocks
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
    """Places in the model that do the same work, and the engine's time in all of them together."""

    operators: str
    shapes: str = ""
    nodes: tuple[str, ...]
    us: float | None = None
    share: float
    copying_us: float | None = None  # The part of `us` in which the engine only rearranges data for the nodes.
    # What a simulated core counts in place of those times.
    instructions: int | None = None
    copying_instructions: int | None = None

    @property
    def cost(self) -> float:
        return self.us or self.instructions or 0

    @property
    def copying_cost(self) -> float:
        return self.copying_us or self.copying_instructions or 0


@dataclass(frozen=True)
class Site:
    """One place where a spot's kernel can go."""

    steps: frozenset[str]  # The first output of each node that the kernel would replace.
    in_model: Mapping[str, str]  # The model's names for the task's tensors.
    constants: Mapping[str, AnyArray]  # This place's own weights, by the task's names. The task has its first place's.
    linear: Linear | None = None


@dataclass(frozen=True)
class HotSpot:
    spot: Spot
    sites: tuple[Site, ...] = ()
    task: Task | None = None
    problem: str | None = None  # Why the spot has no task.


@dataclass(frozen=True)
class Survey:
    profile: Sequence[Spot]  # Every spot, the longest first.
    hot: Sequence[HotSpot] = ()
    owners: Mapping[str, str] = field(default_factory=dict)  # The node that each of the engine's operators works for.

    def cost_of(self, steps: Collection[str], times: Iterable[OperatorTime]) -> float:
        """Returns the stock model's time in the nodes with these first outputs."""
        return _cost(time for time in times if self.owners.get(time.name) in steps)


@dataclass(frozen=True)
class Wanted:
    """Which spots are to become tasks."""

    most: int
    blocks: bool = False  # Whether a whole block counts as a spot too.
    covered: Collection[str] = frozenset()  # The first outputs of nodes that have a kernel already, and need no task.


@dataclass
class _Total:
    operators: str
    shapes: str = ""
    nodes: list[str] = field(default_factory=list)
    times: list[OperatorTime] = field(default_factory=list)
    group: NodeGroup | None = None
    sites: list[Site] = field(default_factory=list)
    problem: str | None = None
    is_block: bool = False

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


def operator_spots(times: Sequence[OperatorTime]) -> list[Spot]:
    """Returns a spot for each of the engine's operators, with the copies made for it. It needs no ONNX graph."""
    by_name = defaultdict(list)
    for time in times:
        by_name[stem(time.name)].append(time)
    totals = (_Total(_types(own), nodes=[name], times=own) for name, own in by_name.items())
    return [total.spot(_cost(times)) for total in _longest_first(totals)]


def survey(model: UserModel, outline: Outline, times: Sequence[OperatorTime], wanted: Wanted) -> Survey:
    """Traces the engine's times back to the model's nodes, and makes tasks of the hottest spots."""
    return isolated(partial(_survey, model, outline, times, wanted), _TRACE_SECONDS)


def _survey(model: UserModel, outline: Outline, times: Sequence[OperatorTime], wanted: Wanted) -> Survey:
    # No input counts as a constant here, since the tuned model must take any values.
    network = analyse(onnx.load_from_string(model.content))
    clusters = clusters_of(network, outline)
    owners, by_cluster = Owners(outline, clusters, network), defaultdict(list)
    for time in times:
        by_cluster[clusters.get(owners.of(time.name) or "")].append(time)

    groups, blocks = NodeGroups(network), residual_blocks(network) if wanted.blocks else ()
    totals: dict[Hashable, _Total] = {None: _Total("(not traced to a node)", times=by_cluster[None])}
    for cluster in gather(trace(network, *settle(network, model.given)), clusters, network, blocks):
        total = _total_for(cluster, totals, groups, network)
        total.nodes.append(label(cluster.part.node))
        total.times += [time for name in cluster.names for time in by_cluster[name]]

    whole = _cost(times)
    ranked = _longest_first(totals.values())
    hot = [total for total in ranked if total.nodes and total.cost >= LEAST_SHARE * whole][: wanted.most]
    return Survey(
        [total.spot(whole) for total in ranked if not total.is_block],
        [_hot_spot(total, whole, model.name, wanted.covered) for total in hot],
        {time.name: name for name, own in by_cluster.items() if name for time in own},
    )


def _total_for(cluster: Cluster, totals: dict[Hashable, _Total], groups: NodeGroups, network: Network) -> _Total:
    """Returns the total that a cluster counts towards. Clusters share a total where one kernel would serve them all."""
    piece, new = cluster.part.piece, partial(_Total, cluster.operators, is_block=cluster.is_block)
    if isinstance(piece, MkbError):
        total = totals.setdefault((cluster.operators, piece.message, cluster.is_block), new(problem=piece.message))
        total.sites.append(Site(cluster.steps, {}, {}))
        return total
    group, names = groups.add(cluster.part, piece)
    total = totals.setdefault((group, cluster.is_block), new(_shapes(group), group=group))
    total.operators = max(total.operators, cluster.operators, key=len)
    weights = {name: value for name, value in cluster.part.inputs.items() if name in network.constants}
    constants = {names[name]: value for name, value in {**weights, **piece.constants}.items()}
    total.sites.append(Site(cluster.steps, {formal: name for name, formal in names.items()}, constants, cluster.linear))
    return total


def _hot_spot(total: _Total, whole: float, source: str, covered: Collection[str]) -> HotSpot:
    bare = partial(HotSpot, total.spot(whole), tuple(Site(site.steps, {}, {}) for site in total.sites))
    if not total.group:
        return bare(problem=total.problem)
    if all(name in covered for site in total.sites for name in site.steps):
        return bare(problem="its nodes are left to the library's graph kernel")
    try:
        return HotSpot(total.spot(whole), tuple(total.sites), task_of(total.group, source))
    except MkbError as error:
        return bare(problem=error.message)


def _cost(times: Iterable[OperatorTime]) -> float:
    return sum(time.cost for time in times)


def _shapes(group: NodeGroup) -> str:
    weights = (value.shape for value in group.constants.values() if value.ndim > 1)
    return ", ".join("x".join(map(str, shape)) or "scalar" for shape in (*(t.shape for t in group.inputs), *weights))


def _types(times: Iterable[OperatorTime]) -> str:
    return "+".join(Counter(time.type for time in times if time.type != _COPYING)) or _COPYING


def _longest_first(totals: Iterable[_Total]) -> list[_Total]:
    return sorted((total for total in totals if total.times), key=lambda total: -total.cost)
