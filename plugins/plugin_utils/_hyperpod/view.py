"""HyperPod's instances beside the scheduler's nodes, and what each name then is to a workflow."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._fleet.marker import format_marker
from ...module_utils._hyperpod import naming
from ...module_utils._hyperpod.model import EKS_PREFIX, HEALTH_LABEL, LABELS, Cluster, Instance
from ...module_utils._slurm.model import RECOVERY_REASONS
from .._engine.inventory import short

HOST_GROUP = "hyperpod_nodes"
_RECOVERY_LABELS = ("UnschedulablePendingReplacement", "UnschedulablePendingReboot")


def recovery(node: Mapping[str, Any]) -> str:
    """The reason or label under which HyperPod is recovering the node; empty if it is not."""
    label = node.get("labels", {}).get(HEALTH_LABEL)
    return str(node["reason"] if node["reason"] in RECOVERY_REASONS else label if label in _RECOVERY_LABELS else "")


class View:
    def __init__(
        self,
        cluster: Cluster,
        instances: Iterable[Instance],
        listed: naming.SchedulerNodes,
        protected_groups: Mapping[str, str],
    ) -> None:
        self.cluster = cluster
        self.instances = naming.by_name(cluster, instances, listed)
        # By member: the health agent's label or reason, if it only asks for a recovery that will not come.
        self.findings: dict[str, str] = {}
        self.listed = listed = {name: self._without_finding(name, node) for name, node in listed.items()}
        self.members: dict[str, dict[str, Any]] = {}
        self.protected: dict[str, str] = {}
        # No job can start on these, and something of them is left to delete or to wait for.
        self.remnants: list[str] = []
        # Slurm goes on listing a deleted node until HyperPod's agent has rewritten slurm.conf.
        self.ghosts: list[str] = []
        for name, instance in self.instances.items():
            if instance.group in protected_groups:
                self.protected[name] = protected_groups[instance.group]
            else:
                self._place_instance(name, instance)
        for name in (name for name in listed if name not in self.instances):
            self._place_stray(name, listed[name])
        self.members = {name: self.members[name] for name in listed if name in self.members}
        self.findings = {name: finding for name, finding in self.findings.items() if name in self.members}

    @property
    def scheduler(self) -> str:
        return "Slurm" if self.cluster.orchestrator == "slurm" else "Kubernetes"

    def _without_finding(self, name: str, node: Mapping[str, Any]) -> Mapping[str, Any]:
        """The node as an ordinary one that is out of service, unless HyperPod is at work on it."""
        finding, instance = recovery(node), self.instances.get(name)
        if not finding or self.cluster.recovers:
            return node
        if finding in _RECOVERY_LABELS:
            labels = {key: value for key, value in node["labels"].items() if key != HEALTH_LABEL}
            changes: dict[str, Any] = {"labels": labels, "state": f"{node['state']} ({finding})"}
        elif instance and instance.settled:
            marker = format_marker("unhealthy", "HyperPod", f"its health agent asks for {finding}")
            changes = {"reason": marker, "intent": "unhealthy", "foreign": False}
        else:  # A replacement that somebody has asked the API for may carry the same reason.
            return node
        self.findings[name] = finding
        return {**node, **changes}

    def _place_instance(self, name: str, instance: Instance) -> None:
        node = self.listed.get(name)
        if node and (not instance.leaving or recovery(node)):
            self._add_member(name, instance)
        elif instance.leaving or instance.status == "Failure" or not instance.id:
            self.remnants.append(name)
        else:  # It may be a login node, or run jobs under a name that we failed to pair with it.
            self.protected[name] = f"an instance that {self.scheduler} does not list ({instance.status})"

    def _place_stray(self, name: str, node: Mapping[str, Any]) -> None:
        on_slurm, owner = self.cluster.orchestrator == "slurm", node.get("labels", {}).get(f"{LABELS}cluster-name")
        ours = on_slurm or (name.startswith(EKS_PREFIX) and owner in (None, self.cluster.name))
        if ours and recovery(node):
            self._add_member(name, None)
        elif on_slurm and (node["intent"] == "removing" or not node["responding"]):
            self.ghosts.append(name)
        elif ours and node["intent"] == "removing":
            self.remnants.append(name)
        else:
            self.protected[name] = f"not an instance of the HyperPod cluster {self.cluster.name}"

    def _add_member(self, name: str, instance: Instance | None) -> None:
        member = self.members[name] = {**self.listed[name], "groups": [instance.group] if instance else []}
        if instance and not instance.running:
            member.update(responding=False, state=f"{member['state']} ({instance.status})")
        if self.findings.get(name) in _RECOVERY_LABELS:  # The agent's taint keeps work off it, cordoned or not.
            member.update(responding=False)
        if reason := recovery(member):
            member.update(open=False, foreign=True, intent=None, reason=reason)

    @property
    def aliases(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for name, instance in self.instances.items():
            usual = naming.usual_name(self.cluster, instance)
            for alias in (instance.id, instance.logical_id, instance.address, usual):
                if alias and alias != name and alias not in self.instances and alias not in self.listed:
                    found.setdefault(alias, name)
        return found

    def unfinished(self, group: str | None, busy_too: bool = True) -> list[str]:
        """The nodes of a removal that was cut short."""

        def in_group(name: str) -> bool:
            groups = [self.instances[name].group] if name in self.instances else self.listed[name]["groups"]
            return not group or group in groups

        def begun(name: str) -> bool:
            node = self.listed.get(name)
            if node is None:
                return self.instances[name].leaving
            occupied = node["busy"] or node["jobs"]  # On Kubernetes, `busy` counts only the pods that hold a GPU.
            return node["intent"] == "removing" and (busy_too or not occupied) and not recovery(node)

        return [name for name in (*self.members, *self.remnants) if in_group(name) and begun(name)]

    def hosts(self, names: Iterable[str], inventory: Iterable[str]) -> list[dict[str, Any]]:
        """add_host's options for each of these nodes that the inventory lacks."""
        aliases = self.aliases
        known = {aliases.get(name, name) for name in map(short, inventory)}
        located = (name for name in dict.fromkeys(names) if name in self.instances and self.instances[name].address)
        return [self.host(name, name) for name in located if name not in known]

    def host(self, name: str, host: str) -> dict[str, Any]:
        """add_host's options that point this host at the node's instance."""
        instance = self.instances[name]
        return {
            "name": host,
            "groups": [HOST_GROUP, "hyperpod_group_" + re.sub(r"\W", "_", instance.group)],
            "address": instance.address,
            "instance_id": instance.id,
            "ssm_target": self.cluster.ssm_target(instance),
        }
