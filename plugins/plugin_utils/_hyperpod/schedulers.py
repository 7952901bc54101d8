"""What HyperPod's steps ask of Slurm or Kubernetes, through those platforms' own modules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import despite_failures
from ...module_utils._fleet.marker import FOR_REPAIR, Marker
from .._action import FleetAction, in_check_mode
from .._kubernetes import connection
from .._slurm import leaving

Nodes = dict[str, dict[str, Any]]
Failures = dict[str, dict[str, str]]
Jobs = dict[str, list[dict[str, str]]]


class Scheduler:
    def __init__(self, action: FleetAction, settings: Mapping[str, Any], actor: str) -> None:
        self._action = action
        self._settings = settings
        self._locking = {"actor": actor, "lock_timeout": settings["lock_timeout"]}
        self._marking = {**self._locking, "wait": False}

    def nodes(self) -> Nodes:
        raise NotImplementedError

    def records(self) -> dict[str, Any]:
        """What hyperpod_controller returns, where there is a controller."""
        return {"cluster_arn": "", "addresses": {}, "controller_group": "", "login_group": "", "departed": []}

    def check_smoke_job(self) -> None:
        """Refuse now what would fail on every new node."""

    def close(self, names: Sequence[str]) -> None:
        marker = {"text": str(Marker("joining", self._marking["actor"], self._settings["reason"]))}
        self._drain(nodes=list(names), markers=dict.fromkeys(names, marker), take_over=self._settings["take_over"])

    def fence(self, names: Sequence[str]) -> None:
        """Keep further jobs off nodes that are powering up for one, until `close` or `hold`. Only Slurm has such."""
        raise NotImplementedError

    def pause(self, group: str, partitions: Sequence[str]) -> list[str]:
        """Start no job in these for a while, if any waits there, and return those. Only Slurm can."""
        return []

    def adopt(self, reasons: Mapping[str, Mapping[str, str]]) -> bool:
        """Swap each node's `reason` from the health agent for a `marker`, where a finding is a reason."""
        return False

    def clear(self, labels: Mapping[str, str]) -> bool:
        """Take the health agent's findings off proven nodes, where a finding is a label."""
        return False

    def karpenter_groups(self) -> dict[str, str]:
        return {}

    def hold(self, names: Sequence[str]) -> None:
        """Close successors with a repair's marker, in place of any reason that they have inherited."""
        marker = {"text": str(Marker("drained", self._marking["actor"], self._settings["reason"], (FOR_REPAIR,)))}
        self._drain(nodes=list(names), markers=dict.fromkeys(names, marker), take_over=True)

    def occupied(self, nodes: Nodes) -> Failures:
        """Of these nodes, which were read just now, those that are not closed and empty."""
        raise NotImplementedError

    def jobs_since(self, launches: Mapping[str, float], nodes: Nodes) -> Jobs:
        """The users' jobs that started on each node since its launch."""
        return {name: nodes[name]["jobs"] for name in launches if nodes[name]["jobs"]}

    def objection(self, name: str, node: Mapping[str, Any]) -> dict[str, str] | None:
        """Why the node must not go, however empty it is."""
        return None

    def retire(self, nodes: Nodes, aliases: Sequence[str]) -> Failures:
        """The last look before these nodes' instances are deleted. Returns those that must stay."""
        # On Kubernetes the Node carries our marker, so it goes last.
        return self.occupied(nodes)

    def _drain(self, **options: Any) -> None:
        raise NotImplementedError

    def _failures(self, module: str, options: dict[str, Any]) -> Failures:
        return dict(despite_failures(lambda: self._action.require(module, options)).get("failures", {}))


class Slurm(Scheduler):
    def _run(self, module: str, **options: Any) -> dict[str, Any]:
        return self._action.require(module, {"prefix": self._settings["slurm_prefix"], **options})

    def nodes(self) -> Nodes:
        return dict(self._run("slurm_node_info")["nodes"])

    def records(self) -> dict[str, Any]:
        return self._run("hyperpod_controller")

    def check_smoke_job(self) -> None:
        job = {"command": "true", "user": self._settings["smoke_user"], "arguments": self._settings["slurm_smoke_args"]}
        with in_check_mode(self._action):
            self._run("slurm_smoke_test", nodes=[], **job)

    def _drain(self, **options: Any) -> None:
        # Meanwhile the next node could arrive open. The next look finds a drain that was lost.
        self._run("slurm_drain", wait_for_save=False, **self._marking, **options)

    def fence(self, names: Sequence[str]) -> None:
        self._run("hyperpod_controller", fence=list(names), **self._locking)

    def pause(self, group: str, partitions: Sequence[str]) -> list[str]:
        return list(self._run("hyperpod_controller", pause={"group": group, "partitions": list(partitions)})["paused"])

    def adopt(self, reasons: Mapping[str, Mapping[str, str]]) -> bool:
        return bool(self._run("hyperpod_controller", adopt=dict(reasons), **self._locking)["changed"])

    def jobs_since(self, launches: Mapping[str, float], nodes: Nodes) -> Jobs:
        return dict(self._run("hyperpod_controller", jobs_since=dict(launches))["jobs"])

    def objection(self, name: str, node: Mapping[str, Any]) -> dict[str, str] | None:
        return leaving.reserved(name, node) or leaving.asked_for(node, self._settings["on_timeout"])

    def occupied(self, nodes: Nodes) -> Failures:
        return {name: found for name, node in nodes.items() if (found := leaving.occupied(node))}

    def retire(self, nodes: Nodes, aliases: Sequence[str]) -> Failures:
        failures = self.occupied(nodes)
        # Setting a node down reads it once more, under the lock, and refuses a job.
        if names := [name for name in nodes if name not in failures]:
            self._run("hyperpod_controller", departing=list(aliases))
            options = {"prefix": self._settings["slurm_prefix"], "nodes": names, "state": "down", **self._marking}
            failures.update(self._failures("slurm_drain", options))
        return failures


class Kubernetes(Scheduler):
    def nodes(self) -> Nodes:
        options = {**connection(self._settings), "pod_rules": self._settings["kubernetes_pod_rules"]}
        return dict(self._action.require("kubernetes_cluster_info", options)["nodes"])

    def clear(self, labels: Mapping[str, str]) -> bool:
        options = {**connection(self._settings), "clear": dict(labels)}
        return bool(self._action.require("hyperpod_eks", options)["changed"])

    def karpenter_groups(self) -> dict[str, str]:
        return dict(self._action.require("hyperpod_eks", connection(self._settings))["karpenter_groups"])

    def _drain(self, **options: Any) -> None:
        cordon = {"namespace": self._settings["kubernetes_namespace"], "evict": False, **self._marking}
        self._action.require("kubernetes_drain", {**connection(self._settings), **cordon, **options})

    def occupied(self, nodes: Nodes) -> Failures:
        # `busy` counts only the pods that hold a GPU. In check mode this finds the others too, and deletes nothing.
        with in_check_mode(self._action):
            options = {**connection(self._settings), "nodes": list(nodes), "state": "absent"}
            return self._failures("kubernetes_node", {**options, "pod_rules": self._settings["kubernetes_pod_rules"]})


BY_ORCHESTRATOR: dict[str, type[Scheduler]] = {"slurm": Slurm, "eks": Kubernetes}
