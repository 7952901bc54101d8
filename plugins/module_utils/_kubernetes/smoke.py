"""Proves closed nodes: each must be Ready, offer its GPUs, and finish a pod that the scheduler has placed."""

from __future__ import annotations

from typing import Any, Mapping

from .._fleet.marking import may_prove, taken
from .._fleet.member import describe_jobs
from .._speed import measurement
from .._text import failure, some
from . import cordon, devices, keeper, membership, pod_rules, smoke_pod
from .amounts import WHOLE_GPU
from .api import Api, Object, each
from .nodes import Node
from .pod_rules import SMOKE_LABEL
from .reading import POLLING, add_pods, check_names, read
from .smoke_pod import node_of

_SEE_KUBELET = "See `journalctl -u kubelet` there."
_UNREGISTERED = failure("Its kubelet has not registered.", _SEE_KUBELET)
_SEE_PLUGIN = "See the device plugin's pod there, and whether it selects this node."


def _where_to_look(node: Node) -> str:
    if daemons := [pod.id for pod in node.pods if pod.is_an_unready_daemon]:
        return f"See these pods, which are not ready: {some(daemons)}."
    # A taint that was set on a running node has spared its pods, so it may first bite when the node joins again.
    barring = [taint["key"] for taint in node.others_taints if taint["effect"] != "PreferNoSchedule"]
    return f"{_SEE_PLUGIN} Check that it tolerates {some(barring)}." if barring else _SEE_PLUGIN


class Prover:
    """Keeps nothing between calls but its pods, so a wait can be cut into module runs.

    With the option `only_wait` it runs no pod, and a node is done once its DaemonSets have brought up any GPU.
    """

    def __init__(self, api: Api, options: Mapping[str, Any]) -> None:
        self._api = api
        self._options = options
        self._wanted: dict[str, Mapping[str, Any]] = dict(options["wanted"])
        self._pods = smoke_pod.folder(options["namespace"])
        self._dra_version = ""
        self.details: dict[str, str] = {}
        self.speeds: dict[str, measurement.Measurement] = {}
        self.failures: dict[str, dict[str, str]] = {}
        self.intruders: dict[str, list[dict[str, str]]] = {}
        # For each node that is not done: how it fails if the time runs out now.
        self.pending: dict[str, dict[str, str]] = {}

    def rehearse(self) -> None:
        """Have the server's validation, quotas and admission rules judge what we would send."""
        check_names(list(self._wanted))
        distinct = {repr(wanted): name for name, wanted in self._wanted.items()}
        for name in distinct.values():
            self._api.call(
                "POST", self._pods, smoke_pod.describe(name, self._wanted[name], self._options), dryRun="All"
            )
            if self._wanted[name].get("labels") or self._wanted[name].get("taints"):
                node = membership.new_node(self._api, name, self._options["marker"], self._wanted[name])
                self._api.call("POST", "/api/v1/nodes", node, also=[409], dryRun="All")

    def advance(self, seconds: float) -> None:
        for _ in POLLING.rounds(seconds):
            self._round()
            if not self.pending:
                break

    def give_up(self) -> None:
        each(self._delete, self._own_pods())

    def _own_pods(self) -> list[Object]:
        found = self._api.items(self._pods, labelSelector=SMOKE_LABEL)
        return [pod for pod in found if node_of(pod) in self._wanted and "deletionTimestamp" not in pod["metadata"]]

    def _delete(self, pod: Object) -> None:
        smoke_pod.delete(self._api, pod)

    def _round(self) -> None:
        names = [name for name in self._wanted if name not in self.details and name not in self.failures]
        nodes = read(self._api, names, pods=False)
        if any(map(self._lacking, nodes.values())):
            self._dra_version = devices.add_devices(self._api, nodes)
        # A node that is read anew after a conflict has not had its devices counted.
        waiting = {name for name, node in nodes.items() if self._awaited(node) and not self._is_restarting(node)}
        keeper.post(self._api, self._options, {name: nodes[name] for name in waiting if not self._is_lost(nodes[name])})
        cordon.apply(self._api, nodes, lambda node: self._admit(node, node.name in waiting))
        pods = self._one_pod_each({name for name, node in nodes.items() if self._is_lost(node)})
        add_pods(self._api, nodes, cached=True, rules=pod_rules.table(self._options["pod_rules"]), also="finished")
        self.pending = {}
        each(lambda name: self._judge(name, nodes.get(name), pods.get(name)), names)
        each(self._delete, [pod for name, pod in pods.items() if name not in self.pending])

    def _is_restarting(self, node: Node) -> bool:
        """After a reboot its DaemonSets' pods start again in place, and need our taint lifted only if one is lost."""
        return bool(self._options["patient"] and self._wanted[node.name].get("rebooted_from"))

    def _one_pod_each(self, lost: set[str]) -> dict[str, Object]:
        pods: dict[str, Object] = {}
        stale = []
        for pod in self._own_pods():
            if pod["metadata"]["labels"][SMOKE_LABEL] != self._options["attempt"]:
                if self._options["delete_others"] and node_of(pod) not in lost:
                    stale.append(pod)
            elif pods.setdefault(node_of(pod), pod) is not pod:
                stale.append(pod)
        each(self._delete, stale)
        return pods

    def _is_lost(self, node: Node) -> bool:
        """One that a driver's installer has uncordoned, or that has registered open, is closed again."""
        return (node.closed or node.was_marked) and not may_prove(node.marker or node.lifted, self._options["marker"])

    def _admit(self, node: Node, awaits_daemons: bool) -> Object | None:
        if self._is_lost(node):
            return None
        return membership.admission(node, self._options["marker"], self._wanted[node.name], awaits_daemons)

    def _judge(self, name: str, node: Node | None, pod: Object | None) -> None:
        if node is None:
            self.pending[name] = _UNREGISTERED
            return
        in_the_way = [found.summary() for found in node.gpu_users]
        if came := {job["id"]: job for job in (*(found.summary() for found in node.intruders), *in_the_way)}:
            self.intruders[name] = list(came.values())
        if self._is_lost(node):
            self.failures[name] = taken(node.as_member())
        elif pod and pod["status"]["phase"] in ("Succeeded", "Failed"):
            self._judge_pod(name, pod)
        elif in_the_way:
            self.failures[name] = failure(
                f"It cannot be proven, as {describe_jobs(in_the_way)} got past our hold and has its GPUs.",
                "Narrow that pod's tolerations, or let it end. Then run again.",
            )
        elif pod and node.ready:
            self._judge_pod(name, pod)
        elif awaited := self._awaited(node):
            self.pending[name] = awaited
        elif self._options["only_wait"]:
            self.details[name] = ""
        else:
            self._start_pod(node)
            self.pending[name] = failure("Its smoke pod is starting.", "Raise fleet_smoke_timeout.")

    def _awaited(self, node: Node) -> dict[str, str] | None:
        stale_boot = self._wanted[node.name].get("rebooted_from")
        if not node.registered:
            return _UNREGISTERED
        if stale_boot and node.status("nodeInfo").get("bootID") == stale_boot:
            return failure("Its kubelet has not come back since the reboot.", _SEE_KUBELET)
        if not node.ready:
            said = node.readiness.get("message", "no word from its kubelet").rstrip(".")
            return failure(f"It is not Ready: {said}.", _SEE_KUBELET)
        if lacking := self._lacking(node):
            return failure(f"It advertises {lacking}.", _where_to_look(node))
        return None

    def _lacking(self, node: Node) -> str:
        resources = self._wanted[node.name]["resources"]
        if self._options["only_wait"]:
            return "no GPU" if resources and not node.offers_gpus else ""
        offered = {resource: node.status("allocatable").get(resource, "0") for resource in resources}
        if smoke_pod.needs_claim(node, self._wanted[node.name]):
            offered[WHOLE_GPU] = str(len(node.devices))
        # A round thousand is written as 1k.
        short = [name for name, count in resources.items() if offered[name].isdigit() and int(offered[name]) < count]
        return ", ".join(f"{offered[name]} of the {resources[name]} {name} expected" for name in short)

    def _start_pod(self, node: Node) -> None:
        wanted = self._wanted[node.name]
        pod = smoke_pod.describe(node.name, wanted, self._options, smoke_pod.needs_claim(node, wanted))
        smoke_pod.start(self._api, self._options["namespace"], pod, wanted, self._dra_version)

    def _judge_pod(self, name: str, pod: Object) -> None:
        status = pod["status"]
        if status["phase"] == "Succeeded":
            self.details[name] = "smoke pod passed"
            if speed := measurement.in_output(smoke_pod.last_message(status)):
                self.speeds[name] = speed
        elif smoke_pod.was_turned_away(status):
            self._delete(pod)
            self.pending[name] = failure(
                f"Its kubelet rejects the smoke pod: {smoke_pod.why_it_failed(status)}.", _SEE_PLUGIN
            )
        elif status["phase"] == "Failed":
            self.failures[name] = failure(
                f"Its smoke pod failed: {smoke_pod.why_it_failed(status)}.", "Repair it, then run again."
            )
        else:
            self.pending[name] = failure(
                f"Its smoke pod is {status['phase'].lower()}: {smoke_pod.why_it_waits(status)}.",
                "Check fleet_kubernetes_smoke_image and the node, or raise fleet_smoke_timeout.",
            )
