"""Reads a Kubernetes cluster, and refuses one on which the run would stop halfway."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .._kubernetes import driver_timeout, read_to_select
from ..platform import Needs, Site, Survey


def read(site: Site, by_kubeadm: bool, may_bring_drivers: bool) -> Survey:
    settings, needs = site.settings, site.needs
    joins = by_kubeadm and (needs.joins or needs.overview)
    driver_timeout(settings)
    permissions, namespace = _permissions(needs, settings, joins), settings["kubernetes_namespace"]
    proves = f"create pods in {namespace}" in permissions
    found = read_to_select(
        site,
        permissions=permissions,
        dra_permissions=[f"create resourceclaims.resource.k8s.io in {namespace}"] * proves,
        discovery=joins or (by_kubeadm and needs.leaves),
    )
    cluster, nodes = found["cluster"], found["nodes"]
    server, expected = cluster["server"], (settings["kubernetes_server"] or "").rstrip("/")
    if expected and server not in (expected, f"https://{expected}"):
        raise FleetError(
            f"Our credentials lead to {server}, and fleet_kubernetes_server is {expected}.",
            "Give that cluster's, in fleet_kubeconfig or the K8S_AUTH_* variables.",
        )
    obstacles = list(_obstacles(found, settings, joins))
    if obstacles and not needs.overview:
        raise obstacles[0]
    cluster["title"] = server + f" (context {cluster['context']})" * bool(cluster["context"])
    holders = Counter(address for node in nodes.values() for address in set(node["addresses"]))
    survey = Survey.of({"members": nodes, "cluster": cluster, "demand": found.get("demand")})
    survey.protected = {name: node["protected_as"] for name, node in nodes.items() if node["protected_as"]}
    survey.aliases = {a: name for name, node in nodes.items() for a in node["addresses"] if holders[a] == 1}
    survey.needs_witness, survey.obstacles = not expected, list(map(str, obstacles))
    survey.facts = _facts(cluster, nodes) if needs.overview else {}
    if may_bring_drivers and needs.brings_in:
        survey.later, survey.awaits_driver = (
            _brought_later(cluster, needs.joins and not by_kubeadm),
            bool(cluster["operator"]),
        )
    return survey


def _brought_later(cluster: Mapping[str, Any], by_kubespray: bool) -> list[str]:
    checks = [{"driver": "driver", "toolkit": "nvidia_runtime"}[part] for part in cluster["operator"]]
    # kubespray installs the runtime, and overwrites the configuration of one that is there.
    return [*dict.fromkeys([*checks, *["container_runtime", "nvidia_runtime"] * by_kubespray])]


def _permissions(needs: Needs, settings: Mapping[str, Any], joins: bool) -> list[str]:
    """Asked first, so that a run does not stop halfway for the lack of one. An overview asks for them all."""
    namespace = settings["kubernetes_namespace"]
    needed = ["get nodes", "patch nodes", "list statefulsets.apps"]
    if settings["acceptance_command"]:
        needed += [f"get pods/log in {namespace}"]
    if needs.marks or needs.overview:
        verbs = ("get", "create", "patch", "delete")
        needed += [f"{verb} leases.coordination.k8s.io in {namespace}" for verb in verbs]
    if (needs.proves and needs.marks) or needs.measures or needs.overview:
        needed += [f"{verb} pods in {namespace}" for verb in ("create", "delete")]
    if needs.evicts or needs.overview:
        needed += ["create pods/eviction"]
    if needs.leaves or needs.replaces or needs.picks_idle or needs.overview:
        needed += ["list persistentvolumes"]
    if needs.leaves or needs.overview or (joins and settings["take_over"]):
        needed += ["delete nodes"]
    if (needs.empties or needs.overview) and settings["on_timeout"] == "force":
        needed += ["delete pods"]
    return needed + [f"{verb} secrets in kube-system" for verb in ("create", "list", "delete") if joins]


def _obstacles(found: Mapping[str, Any], settings: Mapping[str, Any], joins: bool) -> Iterator[FleetError]:
    if found["denied"]:
        yield FleetError(
            f"Our credentials may not {some(found['denied'], 20)}.", "Grant the roles in examples/kubernetes-rbac.yml."
        )
    if joins and not found["cluster"]["discovery"]:
        yield FleetError(
            "kubeadm cannot add nodes here: we find no usable ConfigMap cluster-info in kube-public.",
            "If kubeadm made this cluster, run `kubeadm init phase bootstrap-token`.",
        )


def _facts(cluster: Mapping[str, Any], nodes: Mapping[str, Any]) -> dict[str, str]:
    pools = Counter(node["groups"][0] for node in nodes.values())
    return {
        "Cluster": f"Kubernetes {cluster['version']} at {cluster['title']}",
        **({"GPU Operator": f"brings the {' and '.join(cluster['operator'])}"} if cluster["operator"] else {}),
        "Pools": some((f"{pool} ({size})" for pool, size in sorted(pools.items())), 20),
    }
