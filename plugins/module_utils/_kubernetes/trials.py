"""Runs our jobs as pods that ask the scheduler for all of a node's GPUs: on idle members, or on nodes that are joining.

On a member a pod tolerates no hold, preempts nothing, and gives way to any user's pod.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Mapping, Sequence

from ansible.module_utils.common.dict_transformations import dict_merge

from .._errors import FleetError
from .._fleet.marking import may_prove
from .._fleet.member import describe_jobs
from .._speed.trial import Trial, lost
from . import devices, hold, pod_rules, smoke_pod
from .amounts import WHOLE_GPU
from .api import Api, Object, each
from .gang import Gang
from .nodes import INSTANCE_GROUP, NVLINK_DOMAIN, Node
from .pod_rules import SMOKE_LABEL
from .reading import POLLING, read

# Under -10, the Cluster Autoscaler buys no node for it.
_PRIORITY = {"metadata": {"name": "gpufleet-benchmark"}, "value": -1000, "preemptionPolicy": "Never"}
_YIELDING = {"priorityClassName": "gpufleet-benchmark"}
# As Topograph, AWS and Google name the lowest switch above a node.
_SWITCHES = (
    *("network.topology.nvidia.com/leaf", "topology.k8s.aws/network-node-layer-4"),
    *("topology.k8s.aws/network-node-layer-3", "cloud.google.com/gce-topology-subblock"),
)
_LONGEST_LOG = 32 << 20
_DELETION_SECONDS = 60


class Trials:
    """With the option `marker` the nodes are closed under it, and `wanted` says what each pod asks for."""

    def __init__(self, api: Api, options: Mapping[str, Any]) -> None:
        self._api = api
        self._options = options
        self._pods = smoke_pod.folder(options["namespace"])
        self._nodes: dict[str, Node] = {}
        self._dra_version = ""

    def hold(self, names: Sequence[str], check_mode: bool) -> dict[str, Any]:
        """Nothing is held here: between our rounds, users may take a node."""
        self._read(names)
        left_out = {name: why for name in names if (why := self._why_not(name))}
        free = [self._nodes[name] for name in names if name not in left_out]
        if self._options["marker"] and names:  # They may be yet to join.
            pod = smoke_pod.describe(names[0], self._options["wanted"][names[0]], _across(self._options))
            self._api.call("POST", self._pods, pod, dryRun="All")
        elif free:
            self._rehearse(free[0].name, check_mode)
        if not check_mode:  # A killed run's.
            found = self._api.items(self._pods, labelSelector=SMOKE_LABEL)
            self._delete([pod for pod in found if smoke_pod.node_of(pod) in {node.name for node in free}])
        return {"left_out": left_out, "places": {node.name: _place(node, self._options["pool_label"]) for node in free}}

    def _rehearse(self, name: str, check_mode: bool) -> None:
        classes, query = "/apis/scheduling.k8s.io/v1/priorityclasses", {"dryRun": "All"} if check_mode else {}
        is_yet_to_come = self._api.call("POST", classes, _PRIORITY, [403, 409], **query).ok and check_mode
        for is_across in {False, bool(self._options["acceptance_command"])}:
            pod = self._describe([name], name, is_across)
            if is_yet_to_come:
                del pod["spec"]["priorityClassName"]
            reply = self._api.call("POST", self._pods, pod, [403], dryRun="All")
            if not reply.ok:
                raise FleetError(f"A benchmark's pod is refused: {reply.message}.", "See examples/kubernetes-rbac.yml.")
            if not is_yet_to_come and reply.body["spec"].get("preemptionPolicy") != "Never":
                raise FleetError("The PriorityClass gpufleet-benchmark lets its pods preempt others.", "Delete it.")

    def run(self, groups: Sequence[Sequence[str]], is_across: bool) -> list[Trial]:
        self._read([name for group in groups for name in group])
        timeout = self._options["acceptance_timeout" if is_across else "timeout"]
        floor = self._options["acceptance_floor"] if is_across else None

        def start(group: list[str], name: str) -> str:
            pod = self._describe(group, name, is_across)
            return smoke_pod.start(self._api, self._options["namespace"], pod, self._wanted(name), self._dra_version)

        output = self._log if is_across else lambda pod: smoke_pod.last_message(pod["status"])
        gangs = [Gang(list(group), timeout, floor, start, output, lost(group, self._why_not)) for group in groups]
        try:
            for _ in POLLING.rounds():
                listed = {pod["metadata"]["name"]: pod for pod in self._own_pods()}
                each(partial(Gang.advance, listed=listed), [gang for gang in gangs if not gang.trial])
                if all(gang.trial for gang in gangs):
                    break
        finally:
            self._delete(self._own_pods())
        self._read(list(self._nodes))
        found = [(gang.nodes, gang.trial) for gang in gangs if gang.trial]
        return [trial if trial.passed else lost(group, self._why_not) or trial for group, trial in found]

    def intruders(self) -> dict[str, list[dict[str, str]]]:
        found = {name: [pod.summary() for pod in node.intruders] for name, node in self._nodes.items()}
        return {name: pods for name, pods in found.items() if pods and self._options["marker"]}

    def _read(self, names: Sequence[str]) -> None:
        self._nodes = read(self._api, names, rules=pod_rules.table(self._options["pod_rules"]))
        if not all(map(_whole_gpus, self._nodes.values())):
            self._dra_version = devices.add_devices(self._api, self._nodes)

    def _why_not(self, name: str) -> str:
        node, marker = self._nodes.get(name), self._options["marker"]
        if node is None:
            return "it has left the cluster"
        if not node.ready or (not may_prove(node.marker, marker) if marker else node.closed):
            return f"it is {node.state}" + f": {node.marker}" * bool(node.marker)
        if jobs := [pod.summary() for pod in node.gpu_users] if marker else node.as_member().jobs:
            return f"it runs {describe_jobs(jobs)}"
        if marker:
            return ""
        is_shared = node.labels.get("nvidia.com/gpu.sharing-strategy", "none") != "none"
        return "it offers no whole NVIDIA GPU" if is_shared or not _whole_gpus(node) else ""

    def _wanted(self, name: str) -> Mapping[str, Any]:
        count = _whole_gpus(self._nodes[name])
        return dict((self._options["wanted"] or {}).get(name, {"gpus": count, "limits": {WHOLE_GPU: count}}))

    def _describe(self, group: list[str], name: str, is_across: bool) -> Object:
        options, wanted = self._options, self._wanted(name)
        if is_across:
            hosts = [self._nodes[one].address for one in group]
            wanted = {**wanted, "env": _gang_environment(hosts, group.index(name))}
            options = _across(options)
            options["deadline"] *= 1 if name == group[0] else 2
        else:
            options = {**options, "deadline": options["timeout"]}
        pod = smoke_pod.describe(name, wanted, options, smoke_pod.needs_claim(self._nodes[name], wanted))
        if not options["marker"]:
            usual = (taint["key"] for taint in self._nodes[name].taints if taint["key"] not in hold.KEYS)
            pod["spec"].update(_YIELDING, tolerations=[{"key": key, "operator": "Exists"} for key in {*usual}])
        return pod

    def _log(self, pod: Object) -> str | None:
        return self._api.log(pod, "smoke", [404, 500], limitBytes=_LONGEST_LOG)

    def _own_pods(self) -> list[Object]:
        return self._api.items(self._pods, labelSelector=f"{SMOKE_LABEL}={self._options['attempt']}")

    def _delete(self, pods: list[Object]) -> None:
        """The next round needs their GPUs and ports."""
        each(lambda pod: smoke_pod.delete(self._api, pod), pods)
        going = {pod["metadata"]["uid"] for pod in pods}
        for _ in POLLING.rounds(_DELETION_SECONDS) if going else ():
            if not self._api.items(self._pods, lambda pod: pod["metadata"]["uid"] in going, labelSelector=SMOKE_LABEL):
                break


def _across(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options for the pods of a job across nodes. On the hosts' network, their addresses are known in advance."""
    on_the_hosts = {"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet"}
    return {
        **options,
        "image": options["acceptance_image"] or options["image"],
        "command": options["acceptance_command"],
        "deadline": options["acceptance_timeout"],
        "pod": dict_merge(dict_merge(on_the_hosts, options["pod"]), options["acceptance_pod"]),
    }


def _gang_environment(hosts: list[str], rank: int) -> dict[str, str]:
    return {"GPUFLEET_HOSTS": ",".join(hosts), "GPUFLEET_NODES": str(len(hosts)), "GPUFLEET_RANK": str(rank)}


def _whole_gpus(node: Node) -> int:
    offered = node.status("allocatable").get(WHOLE_GPU, "0")
    return (int(offered) if offered.isdigit() else 0) or len(node.devices)


def _place(node: Node, pool_label: str | None) -> dict[str, Any]:
    labels = node.labels
    return {
        "kind": f"{labels.get(pool_label or INSTANCE_GROUP)} {_whole_gpus(node)}",
        "switch": next(filter(None, map(labels.get, _SWITCHES)), ""),
        "domain": labels.get(NVLINK_DOMAIN, ""),
        "gpus": _whole_gpus(node),
    }
