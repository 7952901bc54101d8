"""How a node joins and leaves Slurm: the controller's files, and the node's slurmd."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...module_utils._text import failure
from .._action import retry_on_conflict
from .._slurm.membership import Plan, Planner
from .._slurm.state import State
from ..platform import Change, FleetError, HostOutcome, Membership, Node, Nodes, Outcome, Site

_WAITING = {
    **failure("Slurm's configuration needs the lines under Notes.", "Make Slurm load them, then run again."),
    "outcome": "waiting",
}
# By step: how the cluster must hand out its files for a host to need them.
_NEEDS_FILES = {"prepare": "shared", "start": "copied"}


def locking(site: Site) -> dict[str, Any]:
    return {"prefix": site.settings["slurm_prefix"], "actor": site.actor, "lock_timeout": site.settings["lock_timeout"]}


class Configuration(Membership):
    def plan_join(self, nodes: Nodes) -> Change:
        self._keys()
        return self.join(nodes)

    def join(self, nodes: Nodes) -> Change:
        return self._change(lambda planner: planner.join(nodes.as_dicts()), joining=nodes.names)

    def leave(self, nodes: Nodes) -> Change:
        is_drained = not self.site.action.is_planning
        return self._change(lambda planner: planner.leave(nodes.names, drained=is_drained), leaving=True)

    plan_leave = leave

    def describe(self, nodes: Nodes) -> Outcome:
        return Outcome(node_facts=Planner(State.read(self.site.action, self.settings, files=True)).traits(nodes.names))

    def forget(self, nodes: Nodes) -> Change:
        is_drained = not self.site.action.is_planning

        def attempt() -> Change:
            state = State.read(self.site.action, self.settings, files=True, resolve=nodes.names)
            return self._apply(state, Planner(state).forget(nodes.as_dicts(), is_drained), False, True)

        return retry_on_conflict(attempt)

    def plan_forget(self, nodes: Nodes) -> Change:
        change = self.forget(nodes)
        if change.changed_nodes and self.settings["slurm_config_mode"] == "print":
            raise FleetError("In print mode no node is replaced in one run.", "Use remove_nodes, and then add_nodes.")
        return change

    def set_features(self, tags: Mapping[str, list[str]], live_only: bool) -> Change:
        return self._change(lambda planner: planner.publish(tags, live_only))

    def _change(self, make: Callable[[Planner], Plan], joining: Sequence[str] = (), leaving: bool = False) -> Change:
        def attempt() -> Change:
            state = State.read(self.site.action, self.settings, files=True, resolve=list(joining))
            return self._apply(state, make(Planner(state)), bool(joining), leaving)

        return retry_on_conflict(attempt)

    def _apply(self, state: State, plan: Plan, joining: bool, leaving: bool) -> Change:
        planning = self.site.action.is_planning
        change = Change(failures=plan.failures, node_facts=plan.node_facts, notes=plan.notes, changed_nodes=plan.nodes)
        change.published = plan.nodes if joining and not planning else []
        behind: Mapping[str, list[str]] = {}
        if plan.printed and planning:
            change.plan = ["\n".join(["print these lines, which are not safe to load yet:", *plan.printed])]
        elif plan.printed:
            change.notes.append("\n".join(["Make Slurm load these lines:", *plan.printed]))
            change.failures.update(dict.fromkeys(plan.nodes, _WAITING))
        elif planning:
            change.changed, change.plan, change.diff = bool(plan.nodes), plan.actions, plan.config.diff()
            change.restarts, behind = plan.restart, plan.behind
        elif plan.config.changed() or plan.live_tags or (leaving and plan.nodes):
            request = {
                **{name: getattr(plan, name) for name in ("joins", "node_sets", "restart", "behind")},
                "edits": plan.config.edits(),
                "join": plan.static if joining else [],
                "leave": plan.nodes if leaving else [],
                "tags": plan.live_tags,
                "reason": self.settings["reason"],
            }
            applied = self.site.action.require("slurm_reconfigure", {**request, **locking(self.site)})
            change.changed, change.backups, change.diff = True, applied["backups"], plan.config.diff()
            change.notes += applied["notes"]
            change.disturbed, behind = plan.doomed, applied["behind"]
        change.peers, notes = state.sort_out(behind)
        change.notes += notes
        return change

    def _keys(self) -> dict[str, str]:
        munge = self.settings["slurm_munge_key_path"] * self.cluster["uses_munge"]
        paths = {"munge_key": munge, "slurm_key": self.cluster["slurm_key_path"]}
        read = self.site.action.require
        return {
            name: read("ansible.builtin.slurp", {"src": path}, secret=True)["content"]
            for name, path in paths.items()
            if path
        }

    def brief(self, step: str, nodes: Nodes) -> dict[str, Any]:
        briefing: dict[str, Any] = {"files": [], "keys": self._keys() if step == "start" else {}}
        if step not in _NEEDS_FILES or _NEEDS_FILES[step] == self.cluster["distribution"]:
            briefing.update(self.site.action.require("slurm_conf_info", {"path": self.cluster["conf_path"]}, True))
        return briefing

    def _slurmd(self, state: str, **options: Any) -> HostOutcome:
        return HostOutcome.of(self.site.run("slurmd", state=state, prefix=self.settings["slurm_prefix"], **options))

    def inspect(self, node: Node) -> HostOutcome:
        expect = "running" if not self.needs.joins else "nothing" if self.settings["slurm_packages"] else "installed"
        return self._slurmd("inspected", cluster=self.cluster, expect=expect)

    def prepare(self, node: Node, briefing: Mapping[str, Any]) -> HostOutcome:
        held = self._slurmd("held", files=briefing["files"])
        if not node.facts["installed"]:
            held.changed |= self.site.run("ansible.builtin.package", name=self.settings["slurm_packages"])["changed"]
            self._slurmd("inspected", cluster=self.cluster)
        return held

    def start(self, node: Node, briefing: Mapping[str, Any]) -> HostOutcome:
        return self._slurmd(
            "started",
            name=node.name,
            cluster=self.cluster,
            dynamic=node.facts.get("dynamic") or None,
            files=briefing["files"],
            munge_key_path=self.settings["slurm_munge_key_path"],
            **briefing["keys"],
        )

    def stop(self, node: Node) -> HostOutcome:
        return self._slurmd("stopped")

    def update_peer(self, work: Any, briefing: Mapping[str, Any]) -> HostOutcome:
        files = briefing["files"] if self.cluster["distribution"] != "configless" or "slurmctld" in work else []
        return self._slurmd("synced", files=files, restart=work, **{k: briefing[k] for k in ("superseded", "serial")})

    def settle(self, receipts: Mapping[str, Any]) -> Outcome:
        return Outcome.of(self.site.run("slurm_reconfigure", caught_up=receipts, **locking(self.site)))
