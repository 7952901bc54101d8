"""Kubernetes, through its API, with nodes that join by kubeadm or by kubespray."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from ...module_utils._fleet.marker import Marker
from ...module_utils._fleet.member import IS_ALIVE
from ...module_utils._kubernetes.nodes import NVLINK_DOMAIN
from ...module_utils._text import failure
from .. import _kubernetes
from .._benchmarking import benchmark
from .._dev_box import Extension
from .._kubernetes import call, connection, drain, locking, trial_options
from .._kubespray import membership, survey
from .._rounds import Rounds
from .._waiting import add_evictions, wait_until_empty
from ..platform import (
    Change,
    Demand,
    FleetError,
    HostOutcome,
    Membership,
    Node,
    Nodes,
    Occupancy,
    Outcome,
    Platform,
    Proof,
    Scheduler,
    Shape,
    Site,
    Survey,
    Trials,
)
from . import kubernetes_proof, kubernetes_returns, kubernetes_standby, kubernetes_survey

# The usual grace period, and a margin.
_LINGER_SECONDS = 45
_FORCE_SECONDS = 300
_CLOUD_SECONDS = 300
_HAS_PODS = failure("Its old Node still has pods.", "Move them with drain_nodes, then run again.")


def platform(site: Site) -> Platform:
    by_kubeadm = not site.settings["kubespray_dir"]
    scheduler = Kubernetes(site, by_kubeadm, may_bring_drivers=True)
    # Only root can read a control plane node's admin.conf. kubespray runs as the login user.
    as_root = becomes(site, by_kubeadm and site.settings["controller"] != "localhost")
    joining = Kubeadm(site) if by_kubeadm else Kubespray(site)
    return Platform(scheduler, joining, trials=Pods(site), become=as_root, checks="kubernetes")


def becomes(site: Site, usually: bool = False) -> bool:
    return usually if site.settings["kubernetes_become"] is None else bool(site.settings["kubernetes_become"])


def _local_volumes(site: Site) -> str:
    """A removal or a replacement takes the node's disks with it."""
    if not (site.needs.leaves or site.needs.replaces):
        return "ignore"
    return "give_up" if site.settings["kubernetes_delete_local_data"] else "refuse"


def plan_emptying(site: Site, nodes: Nodes) -> Change:
    settings, needs = site.settings, site.needs
    if not (members := [node.name for node in nodes if node.is_member]):
        return Change()
    forces = settings["on_timeout"] == "force" and needs.empties
    found = drain(
        site,
        members,
        intent="removing" if needs.leaves else "drained",
        reason=settings["reason"],
        wait=needs.empties,
        in_waves=bool(needs.repair),
        take_over=settings["take_over"],
        delete_emptydir_data=settings["kubernetes_delete_emptydir_data"] or forces,
        local_volumes=_local_volumes(site),
    )
    return Change.of(found)


def delete_nodes(site: Site, nodes: Nodes) -> Change:
    return Change.of(_kubernetes.delete_nodes(site, nodes.names))


def _join_token(site: Site, nodes: Nodes, state: str) -> dict[str, Any]:
    own = Marker.parse(site.settings["joining_marker"])
    return call(site, "kubernetes_join_token", nodes=nodes.names, state=state, run=own and own.run)


def _records(site: Site, nodes: Nodes) -> dict[str, Any]:
    found = _kubernetes.read(site)["nodes"]
    return {name: found[name] for name in nodes.names if name in found}


def _traits(records: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: {"traits": kubernetes_returns.traits(record)} for name, record in records.items()}


class Kubernetes(Scheduler):
    # A container gets its image's stop signal, which is this unless the image says otherwise.
    signals = "TERM"

    def __init__(self, site: Site, by_kubeadm: bool = False, may_bring_drivers: bool = False) -> None:
        """A platform on top wants its machines prepared, whatever operators the cluster has."""
        super().__init__(site)
        self._by_kubeadm, self._may_bring_drivers = by_kubeadm, may_bring_drivers

    def survey(self) -> Survey:
        return kubernetes_survey.read(self.site, self._by_kubeadm, self._may_bring_drivers)

    def plan_empty(self, nodes: Nodes) -> Outcome:
        return plan_emptying(self.site, nodes)

    def _change(self, nodes: Nodes, **options: Any) -> dict[str, Any]:
        return drain(self.site, nodes.names, markers=nodes.each("marker"), wait=False, **locking(self.site), **options)

    def close(self, nodes: Nodes) -> Occupancy:
        found = self._change(
            nodes,
            evict=self.needs.evicts and not any(node.facts.get("may_stay") for node in nodes),
            groups=self.cluster.get("groups"),
            local_volumes=_local_volumes(self.site),
            pool_label=self.settings["kubernetes_pool_label"] or None,
            **_kubernetes.options(self.settings, "delete_emptydir_data", "usual_taints"),
            **{name: self.settings[name] for name in ("take_over", "max_unavailable")},
        )
        return Occupancy.of(found)

    def _waiting(self, nodes: Nodes, *settings: str) -> dict[str, Any]:
        given = _kubernetes.options(self.settings, "pod_rules", *settings)
        return {**connection(self.settings), "nodes": nodes.names, **given}

    def wait(self, nodes: Nodes, seconds: int) -> Occupancy:
        look, options = self.site.action.require, self._waiting(nodes, "delete_emptydir_data")
        found = look("kubernetes_wait", {**options, "timeout": seconds, "linger": 0 if seconds else _LINGER_SECONDS})
        names = [name for name in nodes.names if name not in found["failures"]]
        if found["provisional"] and not found["busy"].keys() >= set(names):  # It is from the cache.
            try:
                fresh = look("kubernetes_wait", {**options, "nodes": names, "timeout": 0})
            except FleetError as error:  # What was evicted so far must still be named.
                add_evictions(error.result, found)
                raise
            add_evictions(found, fresh)
            found.update(busy=fresh["busy"], failures={**found["failures"], **fresh["failures"]})
            found["changed"] |= fresh["changed"]
        return Occupancy.of(found)

    def end_jobs(self, nodes: Nodes) -> Occupancy:
        options = {**self._waiting(nodes), "end_jobs": True, "grace": self.settings["grace"]}
        seconds = _FORCE_SECONDS + self.settings["grace"]
        return Occupancy.of(wait_until_empty(self.site.action, "kubernetes_wait", options, seconds))

    def open(self, nodes: Nodes) -> Outcome:
        self._revoke_old_tokens(nodes)
        return Outcome.of(self._change(nodes, state="resumed"))

    def mark(self, nodes: Nodes) -> Outcome:
        self._revoke_old_tokens(nodes)
        return Outcome.of(self._change(nodes, relabel=True))

    def _revoke_old_tokens(self, nodes: Nodes) -> None:
        """A killed run's token goes only once its nodes are ready, which they may not be just after the join."""
        if self._by_kubeadm and self.needs.joins:
            _join_token(self.site, nodes, "absent")

    def await_driver(self, nodes: Nodes) -> Outcome:
        return kubernetes_proof.run_pods(self.site, nodes, only_wait=True)

    def plan_prove(self, nodes: Nodes) -> Outcome:
        return kubernetes_proof.prove(self.site, nodes)

    def prove(self, nodes: Nodes) -> Proof:
        return kubernetes_proof.prove(self.site, nodes)

    def publish(self, nodes: Nodes) -> Change:
        tags = {node.name: node.facts["tags"] for node in nodes}
        return Change.of(call(self.site, "kubernetes_capabilities", nodes=tags))

    plan_publish = publish

    def expect(self, node: Node, like: Shape, demand: Demand) -> Shape | None:
        group, pool_label = self.settings["group"], self.settings["kubernetes_pool_label"] or ""
        shape = kubernetes_standby.expected(node.settings, like, group, pool_label)
        return shape if not like.resources or kubernetes_standby.is_in(shape, group, pool_label) else None

    def remember(
        self, name: str, changes: Mapping[str, Any], expected: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        options = {"name": name, "changes": changes, "expected": expected, **locking(self.site)}
        return dict(call(self.site, "kubernetes_notes", **options)["entries"])

    def shun(self, nodes: Nodes, in_line: Collection[str]) -> None:
        call(self.site, "kubernetes_notes", shun={name: name in in_line for name in nodes.names})

    def units(self, kind: str, survey: Survey) -> dict[str, str]:
        label = NVLINK_DOMAIN if kind.lower() == "nvlink" else kind
        return {name: node["labels"].get(label, "") for name, node in survey.records.items()}


class Pods(Trials):
    def benchmark(self, nodes: Nodes) -> Proof:
        module = partial(self.site.action.require, "kubernetes_trials")
        rounds = Rounds(module, trial_options(self.settings), self.settings)
        return benchmark(rounds, nodes, self.settings, self.site.action.is_planning)


class Kubeadm(Membership):
    def _kubeadm(self, node: Node, **options: Any) -> dict[str, Any]:
        return self.site.run("kubeadm_node", name=node.name, cluster=self.cluster, **options)

    def inspect(self, node: Node) -> HostOutcome:
        return HostOutcome(facts=self.start(node, {}).facts if self.needs.joins else {})

    def join(self, nodes: Nodes) -> Change:
        """A node makes its own Node as it starts."""
        return Change()

    def brief(self, step: str, nodes: Nodes) -> dict[str, Any]:
        return {"token": _join_token(self.site, nodes, "present")["token"]}

    def debrief(self, step: str, nodes: Nodes) -> None:
        _join_token(self.site, nodes, "absent")

    def start(self, node: Node, briefing: Mapping[str, Any]) -> HostOutcome:
        registration = self.settings["kubeadm_registration"]
        found = self._kubeadm(node, state="joined", member=node.is_member, registration=registration, **briefing)
        return HostOutcome.of(found)

    def stop(self, node: Node) -> HostOutcome:
        return HostOutcome.of(self._kubeadm(node, state="reset"))

    def plan_leave(self, nodes: Nodes) -> Change:
        return plan_emptying(self.site, nodes)

    def leave(self, nodes: Nodes) -> Change:
        return delete_nodes(self.site, nodes)

    def describe(self, nodes: Nodes) -> Outcome:
        return Outcome(node_facts=_traits(_records(self.site, nodes)))

    def plan_forget(self, nodes: Nodes) -> Change:
        facts = nodes.each("facts")
        old = {
            name: record
            for name, record in _records(self.site, nodes).items()
            if facts[name]["has_other_gpus"]
            or kubernetes_returns.is_another_machine(record["identity"], facts[name]["machine"])
        }
        return Change(
            changed_nodes=list(old),
            node_facts=_traits(old),
            failures={name: _HAS_PODS for name, record in old.items() if record["load"]},
        )

    def forget(self, nodes: Nodes) -> Change:
        alive = {name: IS_ALIVE for name, record in _records(self.site, nodes).items() if record["responding"]}
        silent = Nodes(node for node in nodes if node.name not in alive)
        change = delete_nodes(self.site, silent) if silent else Change()
        change.failures.update(alive)
        return change


class Kubespray(Membership):
    def locate(self) -> tuple[dict[str, Any], list[str]]:
        """The checkout, and the copies of its inventory."""
        return survey.locate(self.settings), []

    def extend(self, found: Survey, selected: Sequence[str]) -> None:
        with Extension(self.site, found) as extension:
            survey.extend(extension, *self.locate())

    def inspect(self, node: Node) -> HostOutcome:
        address = self.settings["kubespray_ip"] or self.cluster["kubespray"]["ips"].get(node.name, node.address)
        return HostOutcome.of(
            self.site.run("kubespray_node_info", address=address, login=node.address, member=node.is_member)
        )

    def describe(self, nodes: Nodes) -> Outcome:
        return Outcome(node_facts=_traits(_records(self.site, nodes)))

    def plan_join(self, nodes: Nodes) -> Change:
        return membership.Workers(self.site).plan_join(nodes.as_dicts())

    def join(self, nodes: Nodes) -> Change:
        return membership.Workers(self.site).join(nodes.as_dicts())

    def start(self, node: Node, briefing: Mapping[str, Any]) -> HostOutcome:
        """A kubelet asks for its cloud controller with a taint, but only on a Node that it makes itself."""
        external = {
            "paths": "/etc/kubernetes",
            "patterns": "kubelet.env",
            "contains": "[^#]*--cloud-provider[= ]external",
        }
        return HostOutcome(facts={"has_cloud": self.site.run("ansible.builtin.find", **external)["matched"] > 0})

    def confirm(self, nodes: Nodes) -> Outcome:
        if not (names := [node.name for node in nodes if node.facts["has_cloud"]]):
            return Outcome()
        return Outcome.of(_kubernetes.create_nodes(self.site, names, cloud_timeout=_CLOUD_SECONDS))

    def plan_leave(self, nodes: Nodes) -> Change:
        return membership.Workers(self.site).plan_leave(nodes.names, plan_emptying(self.site, nodes).failures)

    def leave(self, nodes: Nodes) -> Change:
        return membership.Workers(self.site).leave(nodes.names)
