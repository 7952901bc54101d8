"""The steps that plan and make the deletion of drained nodes' instances."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._fleet.marking import Marking
from ...module_utils._fleet.member import Member
from ...module_utils._hyperpod.batches import Deletion
from ...module_utils._hyperpod.model import NO_SUCH_INSTANCE, Instance
from ...module_utils._slurm.refusals import recovering
from ...module_utils._text import failure, some
from .._slurm import leaving
from .schedulers import Failures, Jobs
from .site import Site, follow, patience
from .view import View, recovery

_NOT_BY_US = "its instance was going or gone already; if HyperPod is replacing it, the group is no smaller"
_BILLING = "Reserved capacity is still billed after its nodes are deleted. Ask your AWS account team to end that."
_TEMPLATES = "If Terraform or CloudFormation manages the cluster, lower its counts, or it brings the nodes back:"


def _objections(site: Site, view: View, names: Sequence[str]) -> Failures:
    failures = {}
    for name in names:
        node = view.members.get(name)
        if name in view.protected:
            failures[name] = failure(f"It is {view.protected[name]}.", "Select only workers.")
        elif node and recovery(node):
            failures[name] = recovering(node["reason"])
        elif node and (found := site.scheduler.objection(name, node)):
            failures[name] = found
    return failures


def plan(site: Site, names: Sequence[str], check_mode: bool) -> dict[str, Any]:
    site.api.operation(Deletion.call)
    view = site.view()
    failures = _objections(site, view, names)
    going = {name: item for name in names if name not in failures and (item := view.instances.get(name))}
    due = [f"{item.key} ({name})" for name, item in going.items() if not item.leaving]
    if due and not check_mode:
        site.api.try_permission(Deletion.call, ClusterName=site.api.name, NodeIds=[NO_SUCH_INSTANCE])
    lines = [f"wait, since {view.cluster.busy}"] if view.cluster.busy else []
    lines.append(f"delete {some(due, 50)}, with all that is on their own disks (permission not known yet)")
    return {
        "changed": check_mode and bool(due),
        "failures": failures,
        "plan": lines if due else [],
        "notes": [_BILLING] if due and check_mode else [],
    }


class Withdrawal:
    def __init__(self, site: Site, names: Sequence[str], markers: Mapping[str, Mapping[str, str]]) -> None:
        self._site = site
        self._marking = Marking("", markers=markers)
        self._names = names
        self._failures: Failures = {}
        # By node name. Until its deletion is accepted, a node's instance is looked up again before each try.
        self._instances: dict[str, Instance] = {}
        self._undecided = list(names)
        self._doomed: Jobs = {}
        self._progress: dict[str, Any] = {"sent": {}, "failures": {}}

    def run(self) -> dict[str, Any]:
        seconds = patience(self._site.settings)
        for name, what in follow(self._step, seconds).items():
            self._failures[name] = failure(f"After {seconds} s its instance is still there: {what}.", "Run again.")
        self._find_successors()
        deleted = {name: item for name, item in self._instances.items() if name not in self._failures}
        details = {name: _NOT_BY_US for name in self._names if name not in self._failures}
        sent = self._progress["sent"]
        details.update({name: f"instance {item.key} deleted" for name, item in deleted.items() if item.key in sent})
        notes = []
        if deleted:
            cluster, protected = self._site.api.cluster(), self._site.protected_groups
            counts = [f"  {name}: {group.target}" for name, group in cluster.groups.items() if name not in protected]
            notes = [_BILLING, "\n".join([_TEMPLATES, *counts])]
        return {
            "changed": bool(sent),
            "failures": self._failures,
            "details": details,
            "disturbed": {name: self._doomed[name] for name in self._doomed if self._was_sent(name)},
            "notes": notes,
        }

    def _was_sent(self, name: str) -> bool:
        return name in self._instances and self._instances[name].key in self._progress["sent"]

    def _find_successors(self) -> None:
        """An instance that was shutting down before we asked may have been replaced, and not deleted."""
        if unasked := [name for name in self._instances if not (self._was_sent(name) or name in self._failures)]:
            for name in self._site.view().instances.keys() & unasked:
                self._failures[name] = failure("HyperPod has given it a new instance.", "Run again to remove that.")

    def _step(self) -> dict[str, str]:
        for name in self._undecided:
            self._instances.pop(name, None)
        busy = self._site.api.cluster().busy if self._undecided else ""
        if self._undecided and not busy:
            self._recheck()
        names = {item.key: name for name, item in self._instances.items() if name not in self._failures}
        deletion = Deletion(self._site.api, list(names), self._progress, self._site.protected_groups)
        waiting = deletion.step() if names else {}
        self._failures.update({names[key]: found for key, found in deletion.failures.items() if key in names})
        if not busy:
            unsent = (name for key, name in names.items() if key not in deletion.sent and name not in self._failures)
            self._undecided = [name for name in unsent if not self._instances[name].leaving]
        held_up = f"not deleted yet, since {busy or 'its instance has changed'}"
        return {**dict.fromkeys(self._undecided, held_up), **{names[key]: waiting[key] for key in waiting}}

    def _recheck(self) -> None:
        """A cluster update can hold the deletion up for long, and a replacement gives a name another instance."""
        view = self._site.view()
        self._failures.update(_objections(self._site, view, self._undecided))
        for name in self._undecided:
            if (node := view.members.get(name)) and (found := self._marking.lost(name, Member.from_dict(node))):
                self._failures.setdefault(name, found)
        names = [name for name in self._undecided if name not in self._failures]
        if members := {name: view.members[name] for name in names if name in view.members}:
            addresses = [view.instances[name].address for name in members]
            self._failures.update(self._site.scheduler.retire(members, [*members, *addresses]))
        self._doomed.update({name: leaving.doomed(node) for name, node in members.items() if node.get("queued_jobs")})
        for name in names:
            if name in view.instances and name not in self._failures:
                self._instances[name] = view.instances[name]
