"""The source `hyperpod`: a cluster's instances, a hundred to a call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._hyperpod import connection, model, naming
from ...module_utils._hyperpod.api import HyperPod
from .instance_types import accelerators
from .model import CONTROLLER, LOGIN, OTHER, WORKER, Cluster, Machine

OPTIONS: dict[str, dict[str, Any]] = {
    **connection.ARGUMENT_SPEC,
    "protected_groups": {"type": "list", "elements": "str"},
}
PATHS = ("aws_ca_bundle",)

_STATES = {"Running": "up", "Failure": "down", "ShuttingDown": "leaving", "DetachInProgress": "leaving"}


def read(options: Mapping[str, Any]) -> Cluster:
    api = HyperPod(options)
    found = api.cluster()
    protected = found.protected(options["protected_groups"])
    roles = {name: _role(group) for name, group in found.groups.items() if name in protected}
    instances = sorted(naming.by_name(found, api.locate(api.instances(found)), {}).items())
    machines = {name: _machine(name, found, item, roles.get(item.group, WORKER)) for name, item in instances}
    cluster = Cluster(
        platform="hyperpod",
        name=found.name,
        identity=found.arn,
        machines=machines,
        base="slurm" if found.orchestrator == "slurm" else "kubernetes",
        settings={
            # With its account and region, so that other credentials cannot lead to a namesake.
            "fleet_hyperpod_cluster": found.arn,
            "fleet_hyperpod_region": found.arn.split(":")[3],
            "fleet_hyperpod_profile": options["profile"],
            "fleet_hyperpod_role_arn": options["assume_role_arn"],
            "fleet_hyperpod_protected_groups": options["protected_groups"],
        },
    )
    running = (name for name, machine in machines.items() if (machine.role, machine.state) == (CONTROLLER, "up"))
    cluster.controller = next(running, cluster.controller)
    return cluster


def _role(group: model.Group) -> str:
    """Of a group that holds no workers."""
    told = (group.node_type or group.name).lower()
    return CONTROLLER if "controller" in told or "head" in told else LOGIN if "login" in told else OTHER


def _machine(name: str, cluster: model.Cluster, instance: model.Instance, role: str) -> Machine:
    device, count = accelerators(instance.type)
    return Machine(
        name=name,
        # An instance that is listed under its id has handed its address on to its successor.
        addresses=[instance.address] if instance.address and name != instance.key else [],
        role=role,
        state=_STATES.get(instance.status, "pending"),
        native_state=instance.status,
        reason="" if instance.running else instance.message,
        model=device,
        count=count,
        groups={"hyperpod": ["nodes"], "hyperpod_group": [instance.group]},
        variables={
            "hyperpod_instance_id": instance.id,
            "hyperpod_instance_type": instance.type,
            "hyperpod_ssm_target": cluster.ssm_target(instance),
        },
    )
