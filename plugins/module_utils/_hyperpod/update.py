"""Turns DescribeCluster's reply into an UpdateCluster request that changes one count and nothing else.

AWS does not say what becomes of a group or field that is left out, so everything is sent again.
"""

from __future__ import annotations

import re
from typing import Any

from .._errors import FleetError
from .api import HyperPod, too_old
from .model import Cluster

_RENAMED = {"TargetCount": "InstanceCount", "MinCount": "MinInstanceCount"}
_GROUP_LISTS = ("InstanceGroups", "RestrictedInstanceGroups")


def request(api: HyperPod, cluster: Cluster, group: str, count: int) -> dict[str, Any]:
    if count <= cluster.group(group).target:
        raise FleetError(f"{group} already has a target of {count} or more.", "A lower count would end random nodes.")
    for found in (found for key in _GROUP_LISTS for found in cluster.described.get(key) or ()):
        name, present = found["InstanceGroupName"], found.get("CurrentCount") or 0
        kept = count if name == group else found.get("TargetCount") or 0
        if present > kept and not cluster.busy:
            raise FleetError(
                f"{name} has {present} nodes, so an update with a count of {kept} for it would end random ones.",
                "If some are being deleted, run again once they are gone. If not, raise its count first.",
                lasting=True,
            )
    known, wanted = api.operation("DescribeCluster").output_shape, api.operation("UpdateCluster").input_shape
    built: dict[str, Any] = _carry(cluster.described, known, wanted, "")
    for entry in (entry for key in _GROUP_LISTS for entry in built.get(key, ())):
        if "InstanceRequirements" in entry:  # The two exclude each other.
            entry.pop("InstanceType", None)
        if entry["InstanceGroupName"] == group:
            entry["InstanceCount"] = count
    return {**built, "ClusterName": api.name}


def _carry(value: Any, known: Any, wanted: Any, path: str) -> Any:
    """The value in the request's shape. What only a reply can hold is left out."""
    if wanted.type_name == "list":
        return [_carry(item, known.member, wanted.member, path) for item in value]
    if wanted.type_name != "structure":
        return value
    carried = {}
    # A Desired value comes last, and so replaces the Current one.
    for key in sorted(value, key=lambda key: key.startswith("Desired")):
        if value[key] in (None, "", []):
            continue
        if key not in known.members:
            raise too_old(f"does not know the cluster's {path}{key}, which an update would drop")
        name = _RENAMED.get(key) or re.sub(r"^(Current|Desired)", "", key)
        if name in wanted.members:
            carried[name] = _carry(value[key], known.members[key], wanted.members[name], f"{path}{key}.")
    return carried
