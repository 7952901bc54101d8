"""Empties closed nodes: services are evicted within their budgets, and work is waited for."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Iterable, Mapping, Sequence

from .._errors import FleetError
from .._fleet.marking import GONE, OPENED
from .._text import failure, some
from . import forecast, pod_rules, volumes
from .api import Api, each, timestamp
from .nodes import Node
from .pod_rules import SERVICE, SMOKE, WORK
from .pods import Pod, controller_of
from .reading import POLLING, read

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    # The action plugins expand nodes into a list, and cut the wait into slices.
    "nodes": {"type": "raw", "required": True},
    "timeout": {"type": "raw", "default": 3600},
    "delete_emptydir_data": {"type": "bool", "default": False},
    "end_jobs": {"type": "bool", "default": False},
    **pod_rules.ARGUMENT_SPEC,
}
_USUAL_GRACE = 30
_GONE = {**GONE, **failure("Kubernetes has no such node, or no longer.", "Check the name, and stop its kubelet.")}


class Evictor:
    def __init__(self, api: Api, options: Mapping[str, Any], check_mode: bool) -> None:
        self._check_mode = check_mode
        self._api = api
        self._force = options["end_jobs"]
        self._grace = options.get("grace") or 0
        self._erases = options["end_jobs"] or options["delete_emptydir_data"]
        self.rules = pod_rules.table(options["pod_rules"])
        self._notary = volumes.Notary(api)
        self._version = ""
        # By pod UID, as a StatefulSet gives the next pod the same name.
        self._refusals: dict[str, str] = {}
        self.evicted: list[str] = []
        self.untold: list[str] = []
        # By node, the users' pods among those, each with its `fate`.
        self.disturbed: dict[str, list[dict[str, str]]] = {}
        self.failures: dict[str, dict[str, str]] = {}

    def _forces(self, pod: Pod) -> bool:
        return bool(self._force) and not pod.rule.guards_data

    def _keeps_data(self, pod: Pod) -> bool:
        return pod.role == SERVICE and bool(pod.scratch) and not (self._erases or pod.deleted)

    def objections(self, nodes: Iterable[Node]) -> dict[str, dict[str, str]]:
        """The nodes that no amount of waiting would empty."""
        kept = {node.name: list(filter(self._keeps_data, node.occupants)) for node in nodes}
        return {
            name: failure(
                f"Evicting {some(pod.id for pod in pods)} would erase its emptyDir data.",
                "If that is only scratch, set fleet_kubernetes_delete_emptydir_data=true"
                " (for a module, delete_emptydir_data).",
            )
            for name, pods in kept.items()
            if pods
        }

    def _due(self, nodes: Iterable[Node]) -> list[tuple[Pod, Node]]:
        def is_due(pod: Pod, node: Node) -> bool:
            if self._forces(pod):
                return not (pod.deleted and node.ready)
            return pod.role != WORK and not pod.deleted and not self._keeps_data(pod)

        return [(pod, node) for node in nodes for pod in node.occupants if is_due(pod, node)]

    def evict(self, nodes: Iterable[Node]) -> bool:
        """One try for each pod that is due. Says whether any was let go."""
        nodes = list(nodes)
        due, before = self._due(nodes), len(self.evicted)
        if self._check_mode:
            self.evicted += [pod.id for pod, _node in due]
            return False
        self._notary.note(nodes)
        if due and not self._version:
            self._version = self._discover_version()
        each(lambda pair: self._end(*pair), due)
        return len(self.evicted) > before

    def _discover_version(self) -> str:
        resources = self._api.call("GET", "/api/v1").body["resources"]
        eviction = next(resource for resource in resources if resource["name"] == "pods/eviction")
        return f"{eviction.get('group') or 'policy'}/{eviction.get('version') or 'v1beta1'}"

    def _end(self, pod: Pod, node: Node) -> None:
        if self._forces(pod) or pod.role == SMOKE:
            is_dead = pod.node == node.name and not node.ready
            own = pod.spec.get("terminationGracePeriodSeconds", _USUAL_GRACE)
            seconds = 0 if is_dead else own if pod.role == SMOKE else max(own, self._grace)
            if pod.role != SMOKE and not pod.deleted:
                self._tell_owner(pod, node, seconds)
            self._api.delete(pod.path, pod.uid, **({} if seconds == own else {"gracePeriodSeconds": seconds}))
        else:
            eviction = {
                "apiVersion": self._version,
                "kind": "Eviction",
                "metadata": {key: pod.metadata[key] for key in ("name", "namespace")},
                "deleteOptions": {"preconditions": {"uid": pod.uid}},
            }
            # 429 is a budget's refusal, 500 a pod in two budgets, and a webhook may answer anything.
            reply = self._api.call("POST", f"{pod.path}/eviction", eviction, also=range(400, 600))
            if not reply.ok:
                causes = reply.body.get("details", {}).get("causes", ()) if reply.text.startswith("{") else ()
                said = "; ".join(cause.get("message", "") for cause in causes) or reply.message
                self._refusals[pod.uid] = f"not evicted: {said[:1].lower()}{said[1:]}"
                return
        self.evicted.append(pod.id)
        if pod.role != SMOKE:
            fate = "ended by force" if self._forces(pod) else "evicted"
            self.disturbed.setdefault(node.name, []).append({**pod.summary(), "fate": fate})

    def _tell_owner(self, pod: Pod, node: Node, seconds: int) -> None:
        """An Event, on the object that outlives the pod. A refusal keeps no pod alive."""
        namespace, now = pod.metadata["namespace"], timestamp(self._api.now())
        subject = controller_of(pod.found) or {"apiVersion": "v1", "kind": "Pod", **pod.metadata}
        event = {
            "metadata": {"generateName": "gpufleet-"},
            "involvedObject": {
                **{key: subject.get(key) for key in ("apiVersion", "kind", "name", "uid")},
                "namespace": namespace,
            },
            "type": "Warning",
            "reason": "NodeMaintenance",
            "source": {"component": "gpufleet"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
            "message": f"Pod {pod.metadata['name']} ends within {seconds} s. {node.name} is closed: {node.marker}",
        }
        if not self._api.call("POST", f"/api/v1/namespaces/{namespace}/events", event, also=range(400, 500)).ok:
            self.untold.append(pod.id)

    def busy(self, nodes: Iterable[Node]) -> dict[str, list[dict[str, str]]]:
        found = {node.name: [pod.summary(self._held_by(pod, node)) for pod in node.occupants] for node in nodes}
        return {name: pods for name, pods in found.items() if pods}

    def _held_by(self, pod: Pod, node: Node) -> str:
        if pod.node != node.name:
            return node.why_it_counts(pod)
        if pod.never_ends:
            return "it never ends by itself"
        if self._keeps_data(pod):
            return "not evicted: it has emptyDir data"
        return "" if pod.deleted else self._refusals.get(pod.uid, "")

    def drive_out(self, names: Sequence[str], cached: bool = False) -> list[Node]:
        """The nodes after one round of evictions. One that is open or gone is left alone, and fails."""
        try:
            nodes = read(self._api, names, cached=cached, rules=self.rules)
            if self.evict(node for node in nodes.values() if node.closed):
                nodes = read(self._api, names, cached=cached, rules=self.rules)
        except FleetError as error:
            error.result.update(evicted=self.evicted, disturbed=self.disturbed)
            raise
        troubled = [name for name in names if name not in nodes or not nodes[name].closed]
        if troubled and cached:
            return self.drive_out(names)
        self.failures.update({name: OPENED if name in nodes else _GONE for name in troubled})
        return [node for node in nodes.values() if node.closed]


def wait_until_empty(api: Api, options: Mapping[str, Any], check_mode: bool) -> dict[str, Any]:
    """A wait can last for days, so it polls only the busy nodes, from the cache. Empty is said only on a fresh read."""
    evictor, linger = Evictor(api, options, check_mode), options["linger"]
    patience = 0 if check_mode else options["timeout"]
    watched = options["nodes"]
    for _ in replace(POLLING, first_pause=1).rounds(patience) if patience else ():
        busy = [node for node in evictor.drive_out(watched, cached=not options["end_jobs"]) if node.occupants]
        watched = [node.name for node in busy]
        if not busy:
            break
    fresh = not (patience and watched)
    for _ in replace(POLLING, first_pause=0.5).rounds(0 if check_mode else linger) if fresh else ():
        names = [name for name in options["nodes"] if name not in evictor.failures]
        busy = [node for node in evictor.drive_out(names) if node.occupants]
        if not any(all(pod.deleted for pod in node.occupants) for node in busy):
            break
    untold = [f"No Event tells the owners of {some(evictor.untold)}. Allow this user to create events."]
    return {
        "changed": bool(evictor.evicted),
        "evicted": evictor.evicted,
        "disturbed": evictor.disturbed,
        "busy": evictor.busy(busy),
        "failures": evictor.failures,
        "notes": [*forecast.endless_waits(busy), *untold * bool(evictor.untold)],
        "provisional": not fresh,
    }
