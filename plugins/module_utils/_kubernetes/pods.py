"""What a pod means to a drain: work to wait for, a service to evict, or nothing."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Collection, Mapping

SMOKE_LABEL = "gpufleet.cluster/smoke"
CORDON_KEY = "node.kubernetes.io/unschedulable"
WORK, SERVICE, SMOKE, NOTHING = "work", "service", "smoke", "nothing"

# Matching the group too keeps out other projects' kinds of the same name.
_REPLICATORS = {
    ("apps", "ReplicaSet"),
    ("extensions", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("", "ReplicationController"),
}
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_KEEP_RUNNING = {_SAFE_TO_EVICT: "false", "karpenter.sh/do-not-disrupt": "true"}


@dataclass
class Pod:
    namespace: str
    name: str
    uid: str
    node: str
    role: str
    owner: str
    user: str
    phase: str
    created: str
    ends: str
    # When its grace period ends, once it has been told to stop.
    deleted: str
    holds_gpus: bool
    tolerates_cordon: bool
    # Its emptyDir volumes on disk, which an eviction erases.
    scratch: list[str]

    @classmethod
    def parse(cls, found: Mapping[str, Any], training_sets: Collection[str] = ()) -> Pod:
        metadata, spec, status = found["metadata"], found["spec"], found.get("status", {})
        owner = controller_of(found)
        disposable = metadata.get("annotations", {}).get(_SAFE_TO_EVICT) == "true"
        volumes = [volume for volume in spec.get("volumes", ()) if "emptyDir" in volume and not disposable]
        limits = [name for box in spec["containers"] for name in box.get("resources", {}).get("limits", ())]
        return cls(
            namespace=metadata["namespace"],
            name=metadata["name"],
            uid=metadata["uid"],
            node=spec.get("nodeName", ""),
            role=_role(found, training_sets),
            owner=f"{owner['kind']} {owner['name']}" if owner else "no owner",
            # OpenPAI runs every job in one namespace.
            user=metadata.get("labels", {}).get("userName", metadata["namespace"]),
            phase=status.get("phase", "Pending"),
            created=metadata["creationTimestamp"],
            ends=_deadline(status.get("startTime"), spec.get("activeDeadlineSeconds")),
            deleted=metadata.get("deletionTimestamp", ""),
            holds_gpus=any(map(is_gpu_resource, limits)) or bool(spec.get("resourceClaims")),
            tolerates_cordon=any(
                found.get("key", "") in ("", CORDON_KEY) and found.get("effect", "") in ("", "NoSchedule")
                for found in spec.get("tolerations", ())
            ),
            scratch=[volume["name"] for volume in volumes if volume["emptyDir"].get("medium") != "Memory"],
        )

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def path(self) -> str:
        return f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"

    def summary(self, held_by: str = "") -> dict[str, str]:
        """In the shape of a job, as the workflows and hooks know it."""
        state = "Terminating" if self.deleted else self.phase
        words = [self.owner, *[self.user] * (self.user != self.namespace), held_by or state.lower()]
        words += [f"ends by {self.ends}"] * bool(self.ends)
        return {
            "id": self.id,
            "user": self.user,
            "state": state,
            "ends": self.ends,
            "text": f"pod {self.id} ({', '.join(words)})",
        }


def is_gpu_resource(name: str) -> bool:
    return name.endswith("/gpu") or name.startswith(("nvidia.com/gpu", "nvidia.com/mig-"))


def controller_of(found: Mapping[str, Any]) -> Mapping[str, Any]:
    """Only a controller makes a new pod; any other owner only has it collected."""
    return next((owner for owner in found["metadata"].get("ownerReferences", ()) if owner.get("controller")), {})


def _role(found: Mapping[str, Any], training_sets: Collection[str]) -> str:
    metadata, owner = found["metadata"], controller_of(found)
    annotations = metadata.get("annotations", {})
    # A grace period of 0 means that it has been ended, and only a finalizer keeps its record.
    ended = (
        found.get("status", {}).get("phase") in ("Succeeded", "Failed")
        or metadata.get("deletionGracePeriodSeconds") == 0
    )
    if ended or "kubernetes.io/config.mirror" in annotations or owner.get("kind") == "DaemonSet":
        return NOTHING
    if SMOKE_LABEL in metadata.get("labels", ()):
        return SMOKE
    replicated = (owner.get("apiVersion", "").rpartition("/")[0], owner.get("kind")) in _REPLICATORS
    asks_to_stay = any(annotations.get(key) == value for key, value in _KEEP_RUNNING.items())
    return SERVICE if replicated and not asks_to_stay and owner["uid"] not in training_sets else WORK


def _deadline(started: str | None, seconds: int | None) -> str:
    if not (started and seconds):
        return ""
    return f"{datetime.fromisoformat(started.rstrip('Z')) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%SZ}"
