"""Reads nodes and their pods, in a number of calls that does not grow with the selection."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from .._errors import FleetError
from .._polling import Ending, Polling
from .._text import some
from .api import Api, Object, each, timestamp
from .names import NAME_RULE, is_name
from .nodes import Node
from .pod_rules import BUILT_IN, Rule
from .pods import Pod, Surroundings, controller_of, gang_nodes, is_an_operators

POLLING = Polling(0.25, growth=1.3, longest_pause=3, ending=Ending.FRESH_LOOK)
_FROM_CACHE = {"resourceVersion": "0"}
_STATEFUL_SETS = "/apis/apps/v1/statefulsets"
_BUDGETS = "/apis/policy/v1/poddisruptionbudgets"
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


def check_names(names: Sequence[str]) -> None:
    if wrong := [name for name in names if not is_name(name)]:
        raise FleetError(f"{some(wrong)} cannot name a Kubernetes node.", NAME_RULE)


def read(
    api: Api,
    names: Sequence[str] | None = None,
    pods: bool = True,
    cached: bool = False,
    rules: Sequence[Rule] = BUILT_IN,
) -> dict[str, Node]:
    """Those of the named nodes that exist; with None, all. A cached reading spares etcd, and may be a little old."""
    query = _FROM_CACHE if cached else {}
    if names is not None and len(names) <= _few(cached):
        check_names(names)
        found = [node for node in each(lambda name: api.get(f"/api/v1/nodes/{name}", **query), names) if node]
    else:
        wanted = set(names or ())
        found = api.items("/api/v1/nodes", lambda node: names is None or node["metadata"]["name"] in wanted, **query)
    nodes = {node["metadata"]["name"]: Node(node, read_at=timestamp(api.now())) for node in found}
    if pods:
        add_pods(api, nodes, cached, rules)
    return nodes


def _few(cached: bool) -> int:
    """A field selector takes one node. Past this many, listing the whole cluster is cheaper."""
    return 16 if cached else 4


def add_pods(
    api: Api, nodes: Mapping[str, Node], cached: bool = False, rules: Sequence[Rule] = BUILT_IN, also: str = ""
) -> list[Pod]:
    """`also` takes in the "finished" pods, or has the "queued" ones returned."""
    query = _FROM_CACHE if cached else {}

    def is_wanted(pod: Object) -> bool:
        return any(name in nodes for name in _nodes_of(pod)) or (also == "queued" and not pod["spec"].get("nodeName"))

    selectors = [""]
    if len(nodes) <= _few(cached) and also != "queued":
        selectors = [*(f"spec.nodeName={name}" for name in nodes), "spec.schedulerName!=default-scheduler"]
    selectors = [",".join(filter(None, [_UNFINISHED * (also != "finished"), one])) for one in selectors if nodes]
    pages = each(lambda one: api.items("/api/v1/pods", is_wanted, fieldSelector=one, **query), selectors)
    found = list({pod["metadata"]["uid"]: pod for page in pages for pod in page}.values())
    around = _surroundings(api, found, rules, query)
    pods = [Pod.parse(one, around) for one in found]
    for node in nodes.values():
        node.has_pods, node.pods = True, []
    for pod in pods:
        for name in nodes.keys() & _nodes_of(pod.found):
            nodes[name].pods.append(pod)
    return [pod for pod in pods if not pod.node]


def _nodes_of(pod: Mapping[str, Any]) -> set[str]:
    return {pod["spec"].get("nodeName", ""), *gang_nodes(pod)}


def _surroundings(api: Api, pods: list[Object], rules: Sequence[Rule], query: Mapping[str, str]) -> Surroundings:
    around = Surroundings(rules, timestamp(api.now()))
    if any(controller_of(pod).get("kind") == "StatefulSet" for pod in pods):
        owned = api.items(_STATEFUL_SETS, lambda found: bool(controller_of(found)), **query)
        around.above = {found["metadata"]["uid"]: controller_of(found) for found in owned}
    if any(map(is_an_operators, pods)):
        budgets: dict[str, list[Object]] = {}
        for budget in api.items_if_shown(_BUDGETS, **query) or ():  # Without them, such pods are waited for.
            budgets.setdefault(budget["metadata"]["namespace"], []).append(budget)
        around.budgets = budgets
    return around


def pick(nodes: Mapping[str, Node], names: Sequence[str]) -> dict[str, Node]:
    if unknown := [name for name in names if name not in nodes]:
        raise FleetError(f"Kubernetes has no node {some(unknown)}.", "Check the name.", lasting=True)
    return {name: nodes[name] for name in names}
