"""The steps that plan and make the replacement of drained nodes' instances."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.budget import Budget
from ...module_utils._fleet.marking import ASK_OR_ADOPT, Marking
from ...module_utils._fleet.member import Member
from ...module_utils._hyperpod.batches import Replacement
from ...module_utils._hyperpod.model import NO_SUCH_INSTANCE
from ...module_utils._slurm.refusals import recovering
from ...module_utils._text import failure, some
from . import succession
from .handover import Handover, is_held_for_repair
from .schedulers import Failures
from .site import Site, follow
from .succession import MOST_TAGS, Succession
from .view import View, recovery


def _objections(view: View, names: Sequence[str]) -> Failures:
    failures = {}
    for name in names:
        node, instance = view.members.get(name), view.instances.get(name)
        if node and recovery(node):
            failures[name] = recovering(node["reason"])
        elif not (node and instance):
            failures[name] = failure("It is no longer a worker of the cluster.", "See status, then run again.")
        elif not instance.settled:
            failures[name] = failure(f"Its instance is {instance.condition}.", "Run again once that has ended.")
    return failures


def plan(site: Site, names: Sequence[str], check_mode: bool) -> dict[str, Any]:
    api = site.api
    api.operation(Replacement.call)
    view = site.view()
    cluster = view.cluster
    if why := cluster.busy or ("the cluster is Failed" if cluster.status == "Failed" else ""):
        raise FleetError(f"HyperPod replaces no instance while {why}.", "Run again once it is InService.")
    failures = _objections(view, names)
    due = [name for name in names if name not in failures]
    if not due:
        return {"changed": False, "failures": failures}
    _check_room(site, view, due)
    if not check_mode:
        api.try_permission(Replacement.call, ClusterName=api.name, NodeIds=[NO_SUCH_INSTANCE])
        api.try_permission("AddTags", ResourceArn=cluster.arn, Tags=[])
        api.try_permission("DeleteTags", ResourceArn=cluster.arn, TagKeys=[succession.PREFIX + NO_SUCH_INSTANCE])
    instances = some((f"{view.instances[name].id} ({name})" for name in due), 50)
    unknown = "capacity and permission" if check_mode else "capacity"
    line = f"replace {instances}: each instance goes, with all that is on its own disks ({unknown} not known yet)"
    return {"changed": check_mode, "failures": failures, "plan": [line]}


def _check_room(site: Site, view: View, names: Sequence[str]) -> None:
    """Each node that is out takes a tag."""
    ours = {succession.PREFIX + view.instances[name].id for name in names}
    room = MOST_TAGS - len(site.api.tags(view.cluster).keys() - ours)
    budget = Budget(site.settings["max_unavailable"])
    sizes = Counter(group for member in view.members.values() for group in member["groups"])
    selected = Counter(view.instances[name].group for name in names)
    out = sum(not Member.from_dict(view.members[name]).in_service for name in names)
    at_once = max(out, sum(min(count, budget.allowed(sizes[group])) for group, count in selected.items()))
    if at_once > room:
        raise FleetError(
            f"Up to {at_once} nodes would be replaced at once. Each takes one of the cluster's {MOST_TAGS} tags, and"
            f" {room} are free.",
            "Lower fleet_max_unavailable, select fewer nodes, or delete tags.",
        )


class Replacing:
    def __init__(self, site: Site, names: Sequence[str], markers: Mapping[str, Mapping[str, str]]) -> None:
        self._site = site
        self._marking = Marking("", markers=markers)
        self._handover = Handover(site, site.view())
        view = self._handover.view
        self._failures = _objections(view, names)
        # Only these ids are ever sent, so no repeated request can reach a successor.
        self._olds = {name: view.instances[name].id for name in names if name not in self._failures}
        self._progress: dict[str, Any] = {"sent": {}, "failures": {}}

    @property
    def _standing(self) -> list[Succession]:
        return [self._handover.successions[old] for name, old in self._olds.items() if name not in self._failures]

    def run(self, hosts: Mapping[str, str]) -> dict[str, Any]:
        handover = self._handover
        handover.note([Succession.begin(handover.view, name) for name in self._olds])
        for name, what in follow(self._step, self._site.settings["repair_timeout"]).items():
            self._failures[name] = handover.too_late(handover.successions[self._olds[name]], what)
        view, successors = handover.view, handover.successors
        arrived = {one.node: successors[one.old] for one in self._standing}
        for name, successor in arrived.items():
            if finding := view.findings.get(successor):
                cause = f"HyperPod has found a fault in its successor ({finding})."
                self._failures[name] = failure(cause, f"Pass {view.instances[successor].id} to remove_nodes.")
            elif not is_held_for_repair(node := view.members[successor]):
                cause = f"Somebody else closed its successor: {node['reason'] or node['state']}."
                self._failures[name] = failure(cause, ASK_OR_ADOPT)
        # A note, since the smoke job's words take the place of a node's details.
        changes = [f"{name}: {self._olds[name]} is now {view.instances[new].id}" for name, new in arrived.items()]
        intruders = handover.intruders([successors[old] for old in self._olds.values() if old in successors])
        old_names = {successors[old]: name for name, old in self._olds.items() if old in successors}
        return {
            "changed": handover.changed,
            "failures": self._failures,
            "successors": {name: new for name, new in arrived.items() if new != name},
            "hosts": [view.host(new, hosts[name]) for name, new in arrived.items()],
            "members": {name: view.members[new] for name, new in arrived.items()},
            "intruders": {old_names.get(name, name): jobs for name, jobs in intruders.items()},
            "notes": [f"Replaced {some(changes, MOST_TAGS)}."] if arrived else [],
        }

    def _step(self) -> dict[str, str]:
        view = self._handover.view = self._site.view()
        unsent = [one for one in self._standing if one.old not in self._progress["sent"]]
        due = [one for one in unsent if one.is_unbegun(view)]
        held_up = self._request(view, due) if due else {}
        return {**held_up, **self._handover.step([one.old for one in self._standing if one.node not in held_up])}

    def _request(self, view: View, due: Sequence[Succession]) -> dict[str, str]:
        """A cluster update can hold the request up for long, so the nodes are read again before each try."""
        if busy := view.cluster.busy:
            return {one.node: f"not replaced yet, since {busy}" for one in due}
        refused = _objections(view, [one.node for one in due])
        nodes = {one.node: view.members[one.node] for one in due if one.node not in refused}
        for name, node in nodes.items():
            if found := self._marking.lost(name, Member.from_dict(node)):
                refused[name] = found
        if nodes := {name: node for name, node in nodes.items() if name not in refused}:
            refused.update(self._site.scheduler.occupied(nodes))
        self._failures.update(refused)
        self._handover.forget([one for one in due if one.node in refused])
        names = {one.old: one.node for one in due if one.node not in refused}
        batches = Replacement(self._site.api, list(names), self._progress, self._site.protected_groups, wait=False)
        waiting = batches.step() if names else {}
        # Their tags stay: a refusal can be the answer to a retry whose first try went through.
        self._failures.update({names[old]: found for old, found in batches.failures.items() if old in names})
        return {name: waiting.get(old, "requested") for old, name in names.items() if name not in self._failures}


def settle(site: Site, opened: Sequence[str]) -> list[str]:
    """Delete the tags that lead to these nodes, and return notes."""
    # The nodes are open whatever happens here, and the next repair deletes a tag that is left.
    try:
        view = site.view()
        successions = succession.load(site.api.tags(view.cluster))
        successors = succession.pair(successions, view)
        spent = [one for one in successions if one.successor and successors.get(one.old) in opened]
        succession.forget(site.api, view.cluster, spent)
    except FleetError as error:
        return [f"The tags {succession.PREFIX}* stay until the next repair: {error}"]
    return []
