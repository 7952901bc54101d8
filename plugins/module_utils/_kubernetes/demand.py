"""A cluster's demand: the pods that wait for nodes, and what each node could take."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from typing import Iterable, Mapping, Sequence

from .._fleet.demand import COPIES, MOST_KINDS, Demand, Work
from . import amounts, hived, placing, scalers, waiting
from .api import Api
from .claims import Claims
from .nodes import HOSTNAME, Node
from .pod_rules import KEEPER, NOTHING, SERVICE, WORK
from .pods import Pod
from .shapes import shape_of


def read_demand(api: Api, nodes: Mapping[str, Node], queued: Sequence[Pod], dra_version: str) -> Demand:
    queued = [pod for pod in queued if pod.role in (WORK, SERVICE) and not pod.deleted]
    placed = [pod for node in nodes.values() for pod in _on(node)]
    most_gpus = max((len(node.devices) for node in nodes.values()), default=0)
    claims = Claims(api, dra_version, [*placed, *queued], most_gpus)
    cells = hived.read_cells(api, [*placed, *queued])
    needs = _Needs(nodes, claims, cells)
    jobs, held_back = waiting.jobs(api, queued, placed, claims)
    work = needs.as_work(jobs)
    held_back["far back in the queue"] = sum(one.count * one.parts for one in work[MOST_KINDS:])
    demand = Demand(work[:MOST_KINDS], dict(+held_back), scaled_by=scalers.find(api, nodes))
    for name, node in nodes.items():
        if node.protected_as:
            continue
        pods = _on(node)
        daemons = needs.total(pod for pod in pods if pod.role == NOTHING and pod.rule is not KEEPER)
        shape = demand.shapes[name] = shape_of(node, daemons)
        shape.labels.update({hived.CELL_TYPE: cells.types[name]} if name in cells.types else {})
        if used := needs.total(pod for pod in pods if pod.role in (WORK, SERVICE)):
            demand.free[name] = {key: max(amount - used[key], 0) for key, amount in shape.resources.items()}
        if services := [[pod] for pod in pods if pod.role == SERVICE and not pod.deleted]:
            demand.tenants[name] = needs.as_work(services)
    return demand


def _on(node: Node) -> list[Pod]:
    return [pod for pod in node.pods if pod.node == node.name and "finished" not in pod.traits]


class _Needs:
    """What pods need of a node."""

    def __init__(self, nodes: Mapping[str, Node], claims: Claims, cells: hived.Cells) -> None:
        self._claims, self._cells = claims, cells
        self._names = {node.labels.get(HOSTNAME, name): name for name, node in nodes.items()}
        self._taken: dict[str, set[str]] = defaultdict(set)
        for name, node in nodes.items():
            for use in (use for pod in _on(node) if not pod.deleted for use in placing.sole_uses(pod)):
                self._taken[use].add(name)

    def total(self, pods: Iterable[Pod]) -> Counter[str]:
        return sum(map(self._resources, pods), Counter())

    def _resources(self, pod: Pod) -> Counter[str]:
        resources = amounts.requested(pod.spec)
        resources.update(self._claims.devices(pod))
        del resources[hived.SWITCH]
        if request := hived.request_of(pod):
            resources |= Counter({amounts.GPU: self._cells.gpus_for(request, pod.node)})
        return resources

    def as_work(self, jobs: Iterable[Sequence[Pod]]) -> list[Work]:
        """A gang whose pods differ is one job for each kind of them, as all the parts of a job are alike."""
        found: dict[tuple[str, int], Work] = {}
        for pods in jobs:
            kinds: dict[str, list[Pod]] = defaultdict(list)
            for pod in pods:
                kinds[self._kind(pod)].append(pod)
            for kind, parts in kinds.items():
                if (kind, len(parts)) in found:
                    found[kind, len(parts)].count += 1
                else:
                    found[kind, len(parts)] = self._work(parts[0], len(parts))
        return list(found.values())

    def _kind(self, pod: Pod) -> str:
        spec, request = pod.spec, hived.request_of(pod)
        wishes = [spec.get("nodeSelector"), spec.get("affinity", {}).get("nodeAffinity"), spec.get("tolerations")]
        asked = [self._resources(pod), placing.sole_uses(pod), request and request.labels]
        # OpenPAI gives nearly every job a priority of its own, below this.
        priority = max(spec.get("priority", 0), waiting.LOWEST_PRIORITY)
        return json.dumps([priority, *wishes, *asked], sort_keys=True)

    def _work(self, pod: Pod, parts: int) -> Work:
        terms, request, uses = placing.terms_of(pod.spec, self._names), hived.request_of(pod), placing.sole_uses(pod)
        for key, value in request.labels.items() if request else ():
            terms = placing.unless_otherwise(terms, key, value)
        return Work(
            name=f"pod {pod.id} ({pod.owner})",
            resources=dict(self._resources(pod)),
            parts=parts,
            apart=COPIES * bool(uses),
            terms=placing.avoiding(terms, sorted({name for use in uses for name in self._taken[use]})),
            tolerations=list(pod.spec.get("tolerations", ())),
        )
