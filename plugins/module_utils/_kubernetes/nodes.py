"""A Node with its pods."""

from __future__ import annotations

from calendar import timegm
from dataclasses import dataclass, field
from time import strptime
from typing import Any, Mapping

from .._capabilities.offer import in_labels
from .._fleet.marker import NEVER_OPENED, format_marker, intent_of, is_unproven
from .._fleet.member import Member
from . import hold
from .hold import CORDON, FAILED, JOINING, MARKER, UNPROVEN
from .pod_rules import NOTHING, SERVICE, SMOKE, WORK
from .pods import Pod, is_gpu_resource

INSTANCE_GROUP = "sagemaker.amazonaws.com/instance-group-name"
PRODUCT = "nvidia.com/gpu.product"
HOSTNAME = "kubernetes.io/hostname"
NVLINK_DOMAIN = "nvidia.com/gpu.clique"
_ALWAYS = "1970-01-01T00:00:00Z"

_PROTECTED_ROLES = {
    "control-plane": "a control plane node",
    "controlplane": "a control plane node",
    "master": "a control plane node",
    "etcd": "an etcd member",
}


@dataclass
class Node:
    found: Mapping[str, Any]
    pods: list[Pod] = field(default_factory=list)
    # The server's time when it was read.
    read_at: str = ""
    has_pods: bool = False
    # The models of the GPUs that it offers through DRA.
    devices: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.found["metadata"]["name"])

    @property
    def path(self) -> str:
        return f"/api/v1/nodes/{self.name}"

    @property
    def labels(self) -> dict[str, str]:
        return dict(self.found["metadata"].get("labels", {}))

    @property
    def annotations(self) -> dict[str, str]:
        return dict(self.found["metadata"].get("annotations", {}))

    @property
    def taints(self) -> list[dict[str, str]]:
        return list(self.found["spec"].get("taints", ()))

    def status(self, key: str) -> Any:
        return self.found.get("status", {}).get(key) or {}

    def _taint(self, like: Mapping[str, str]) -> dict[str, str]:
        return next((taint for taint in self.taints if taint["key"] == like["key"]), {})

    @property
    def address(self) -> str:
        return next((one["address"] for one in self.status("addresses") if one["type"] == "InternalIP"), self.name)

    @property
    def cordoned(self) -> bool:
        return bool(self.found["spec"].get("unschedulable"))

    @property
    def closed(self) -> bool:
        return self.cordoned or bool(self._taint(JOINING) or self._taint(UNPROVEN))

    @property
    def marker(self) -> str:
        """Empty unless it is we who keep it closed."""
        if self.cordoned:
            return self.annotations.get(MARKER, "") if self._taint(CORDON).get("value") == CORDON["value"] else ""
        if self._taint(UNPROVEN):
            return self.annotations.get(MARKER) or format_marker("unhealthy", "held by our taint")
        return format_marker("joining", "registered with our taint") if self.closed else ""

    @property
    def shunned(self) -> bool:
        return bool(self._taint(hold.SHUNNED))

    @property
    def was_marked(self) -> bool:
        return MARKER in self.annotations

    @property
    def lifted(self) -> str:
        """Whoever opens it leaves our annotations behind."""
        left = self.annotations.get(MARKER, "")
        return left if is_unproven(left) and hold.RECORD in self.annotations and not self.closed else ""

    @property
    def intent(self) -> str | None:
        return intent_of(self.marker)

    @property
    def foreign(self) -> bool:
        return self.closed and not self.intent

    @property
    def readiness(self) -> Mapping[str, str]:
        return next((condition for condition in self.status("conditions") if condition["type"] == "Ready"), {})

    @property
    def ready(self) -> bool:
        return self.readiness.get("status") == "True"

    @property
    def registered(self) -> bool:
        return bool(self.status("nodeInfo").get("kubeletVersion"))

    @property
    def protected_as(self) -> str:
        labels = self.labels
        return next(
            (what for role, what in _PROTECTED_ROLES.items() if f"node-role.kubernetes.io/{role}" in labels), ""
        )

    @property
    def state(self) -> str:
        closed = ",SchedulingDisabled" if self.cordoned else ",Tainted" * self.closed
        return ("Ready" if self.ready else "NotReady") + closed

    @property
    def gpus(self) -> int:
        counts = (count for name, count in self.status("capacity").items() if is_gpu_resource(name))
        return sum(int(count) for count in counts if count.isdigit()) or len(self.devices)

    @property
    def offers_gpus(self) -> bool:
        counts = (count for name, count in self.status("allocatable").items() if is_gpu_resource(name))
        return bool(self.devices) or any(count != "0" for count in counts)

    @property
    def _is_for_gpus(self) -> bool:
        """With a broken device plugin it shows no GPU, and must not pass for a CPU worker."""
        has_shown_some = any(map(is_gpu_resource, self.status("capacity")))
        return bool(self.devices) or has_shown_some or self.labels.get("nvidia.com/gpu.present") == "true"

    @property
    def occupants(self) -> list[Pod]:
        """The pods that must go before the node can."""
        return [pod for pod in self.pods if pod.role != NOTHING and not (pod.role != WORK and self._is_past(pod))]

    def _is_past(self, pod: Pod) -> bool:
        # A dead kubelet never confirms that an evicted pod has stopped.
        if pod.deleted:
            return not self.ready and pod.deleted <= self.read_at
        # A replacement that tolerates the cordon would come back however often it was evicted.
        since = self._taint(CORDON).get("timeAdded", "never")
        return pod.role == SERVICE and pod.tolerates_cordon and pod.metadata["creationTimestamp"] >= since

    def why_it_counts(self, pod: Pod) -> str:
        return pod.rule.why if pod.node == self.name else "HiveD keeps this node for its gang"

    @property
    def gpu_users(self) -> list[Pod]:
        """Those in a smoke pod's way."""
        running = (pod for pod in self.pods if pod.role == WORK or not (pod.deleted and self._is_past(pod)))
        return [pod for pod in running if pod.holds_gpus and pod.role in (WORK, SERVICE)]

    @property
    def intruders(self) -> list[Pod]:
        """The users' pods that came while it needed proof. A service with no GPU may ask to run anywhere."""
        since = self._unproven_since
        users = (pod for pod in self.pods if pod.node == self.name and pod.is_a_users)
        # The pods of a deleted Node stay bound to its name for a minute or so.
        made = self.found["metadata"].get("creationTimestamp", "")
        came = (pod for pod in users if since and pod.placed > since and pod.placed >= made)
        return [pod for pod in came if pod.holds_gpus or pod.role != SERVICE or not pod.tolerates_cordon]

    @property
    def may_have_keeper(self) -> bool:
        return bool(self._unproven_since)

    @property
    def _unproven_since(self) -> str:
        if self._taint(JOINING):
            return _ALWAYS
        return str(hold.record_of(self.found["metadata"])["since"])

    def closing(self, marker: str, awaits_daemons: bool = False) -> dict[str, Any]:
        """The patch that closes it. One that awaits its DaemonSets goes without our taint, and needs a keeper."""
        intent, needs_proof = intent_of(marker), is_unproven(marker)
        has_lost_daemons = any(FAILED.items() <= taint.items() for taint in self.taints)
        # A new marker is no new cordon, and a service that has come back since the first must not count again.
        since = self._taint(CORDON).get("timeAdded") if self.intent else None
        taints = [*self.others_taints, {**CORDON, "timeAdded": since or self.read_at}]
        taints += [UNPROVEN] * (needs_proof and not awaits_daemons)
        is_empty = self.has_pods and all(pod.role in (NOTHING, SMOKE) for pod in self.pods)
        taints += [FAILED] * (intent == "failed" and (is_empty or has_lost_daemons))
        unproven_since = (self._unproven_since or self.read_at) if needs_proof else ""
        metadata = hold.metadata_to_close(self.found["metadata"], marker, unproven_since)
        return {"metadata": metadata, "spec": {"unschedulable": True, "taints": taints}}

    def opening(self) -> dict[str, Any]:
        spec = {"unschedulable": None, "taints": self.others_taints or None}
        return {"metadata": hold.metadata_to_open(self.found["metadata"]), "spec": spec}

    @property
    def others_taints(self) -> list[dict[str, str]]:
        return [taint for taint in self.taints if taint["key"] not in hold.KEYS]

    def as_member(self, pool_label: str | None = None, group: str = "") -> Member:
        never_opened, gpu_users = self.intent in NEVER_OPENED, self.gpu_users
        users = [pod for pod in self.pods if pod.role == WORK or pod in gpu_users]
        return Member(
            name=self.name,
            state=self.state,
            groups=self.groups(pool_label, group),
            gpus=self.gpus,
            gpu_type=self.model or "unknown" * (self._is_for_gpus or never_opened),
            published=in_labels(self.labels),
            open=not self.closed,
            responding=self.ready,
            never_opened=never_opened,
            reason=self.marker or ("cordoned with no marker of ours" if self.closed else ""),
            intent=self.intent,
            foreign=self.foreign,
            # Only pods that hold GPUs are in a smoke pod's way, and only those can stand in for it.
            reserved=bool(users),
            busy=bool(gpu_users),
            working=self.ready and any(pod.phase == "Running" for pod in gpu_users),
            jobs=[pod.summary() for pod in users],
            job_ends=[timegm(strptime(pod.ends, "%Y-%m-%dT%H:%M:%SZ")) if pod.ends else 0 for pod in users],
            shunned=self.shunned,
            identity=self._identity if self.registered else {},
            lifted=self.lifted,
            intruders=[pod.summary() for pod in self.intruders],
            has_leftovers=hold.RECORD in self.annotations and not self.closed,
            spared=self._protection,
            load=len(self.occupants),
        )

    @property
    def _identity(self) -> dict[str, Any]:
        ids = {"machine_id": "machineID", "system_uuid": "systemUUID", "boot_id": "bootID"}
        return {
            "daemon": "kubelet",
            "names": [self.name, *(found["address"] for found in self.status("addresses"))],
            **{key: self.status("nodeInfo").get(theirs, "") for key, theirs in ids.items()},
        }

    @property
    def _protection(self) -> str:
        ours = hold.record_of(self.found["metadata"])["annotations"]
        theirs = (key for key in hold.KEEP_OFF["annotations"] if key not in ours)
        return next((f"it is annotated {key}" for key in theirs if self.annotations.get(key) == "true"), "")

    @property
    def model(self) -> str:
        return self.labels.get(PRODUCT) or next(iter(self.devices), "")

    def pool(self, label: str | None) -> str:
        if self.protected_as:
            return "control-plane"
        named = self.labels.get(label) if label else self.labels.get(INSTANCE_GROUP) or self.model
        return named or ("gpu" if self._is_for_gpus else "cpu")

    def groups(self, pool_label: str | None, group: str) -> list[str]:
        pool, labels = self.pool(pool_label), self.labels
        key, equals, value = group.partition("=")
        chosen = group != pool and key.strip() in labels and (not equals or labels[key.strip()] == value.strip())
        return [pool, group] if chosen and not self.protected_as else [pool]
