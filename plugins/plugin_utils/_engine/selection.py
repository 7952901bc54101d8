"""Finds the selected nodes among a cluster's members, and refuses a selection that must not be acted on."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._capabilities.request import explain
from ...module_utils._errors import FleetError
from ...module_utils._fleet.budget import Budget
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from ..platform import Survey
from . import capabilities, slices
from .context import Context
from .inventory import Inventory, node_name, short
from .run import NodeRun, Run

_SHOWN_REASONS = 10


def is_by_state(settings: Mapping[str, Any]) -> bool:
    return bool(settings.get("idle") or settings.get("count") is not None)


def exclude(run: Run, found: Mapping[str, str | None], key: Callable[[NodeRun], str | None]) -> None:
    """`found` has what each name in fleet_exclude stands for. A misspelt one would leave its node in."""
    if unknown := [name for name, meant in found.items() if not meant]:
        raise FleetError(f"fleet_exclude has {some(unknown)}, which is no node.", "Check the name.")
    meant = set(found.values())
    left_out = [name for name, node in run.nodes.items() if key(node) in meant]
    if left_out and len(left_out) == len(run.nodes):
        raise _all_excluded(left_out)
    for name in left_out:
        del run.nodes[name]
    if found:
        run.note(f"fleet_exclude leaves out {some(found)}.")


def _all_excluded(names: list[str]) -> FleetError:
    return FleetError(f"fleet_exclude leaves out every selected node: {some(names)}.", "Select others.")


class Selection:
    def __init__(self, run: Run, survey: Survey, context: Context) -> None:
        members = survey.members
        self.run = run
        self._settings = run.settings
        self._members = members
        self._context = context
        self.survey = survey
        self._aliases: Mapping[str, str] = survey.aliases
        self._remnants = set(survey.remnants)
        self._gone = {*survey.departed, *self._remnants, *(run.nodes if run.plan_made else ())}
        self._inventory = Inventory(run.inventory)
        self._member_names = Inventory(members)
        listed = {node_name(host): host for host in run.inventory}
        self._hosts_by_alias = {name: listed[alias] for alias, name in self._aliases.items() if alias in listed}
        self._unwanted = capabilities.unwanted(run, members)
        self._limit = None if run.limit is None else set(run.limit)
        self._budget = Budget(run.settings["max_unavailable"])
        self._excluded = {name: self._meant_by(name) for name in run.excluded}
        self._left_out = set(self._excluded.values())
        self._protected = {
            **{short(name): "a login node" for name in run.settings["login_nodes"]},
            short(run.settings["controller"]): "the controller",
            **{short(name): role for name, role in survey.protected.items()},
        }

    def select(self) -> None:
        """Leave the run's nodes under the cluster's names for them."""
        run = self.run
        nodes = list(run.nodes.values()) or [NodeRun(name) for name in run.flow.pick(self)]
        for node in nodes:
            node.host = node.host or self._inventory.host(node.name)
            node.name = self._cluster_name(node)
            member = self._members.get(node.name)
            node.host = node.host or (self.host_of(node.name) if member else None)
            node.before, node.jobs = (vars(member), member.jobs) if member else (None, [])
            node.held = member.hold if member else None
        run.nodes = {}
        for node in nodes:
            if run.nodes.setdefault(node.name, node).host != node.host:
                hosts = f"{run.nodes[node.name].host} and {node.host}"
                raise FleetError(f"{hosts} would both be the node {node.name}.", "Select one of them.")
        exclude(run, self._excluded, lambda node: node.name)
        self._refuse_selection()
        self._apply_request()
        slices.narrow(run)

    def name_of(self, host: str) -> str:
        return self._cluster_name(NodeRun(host, host))

    def is_protected(self, name: str) -> bool:
        return short(name) in self._protected

    def _meant_by(self, typed: str) -> str | None:
        host = self._inventory.host(typed)
        name = self._cluster_name(NodeRun(typed, host))
        return name if host or name in self._members or name in self._gone else None

    def _apply_request(self) -> None:
        reasons = {name: self._unwanted[name] for name in self.run.nodes if name in self._unwanted}
        if reasons and len(reasons) == len(self.run.nodes):
            raise capabilities.none_fits(reasons)
        for name in reasons:
            del self.run.nodes[name]
        if reasons:
            self.run.note(f"fleet_select left out {explain(reasons)}.")

    def host_of(self, name: str) -> str | None:
        return self._inventory.host(name) or self._hosts_by_alias.get(name)

    def is_allowed(self, name: str) -> bool:
        return name not in self._left_out and (self._limit is None or self.host_of(name) in self._limit)

    def _cluster_name(self, node: NodeRun) -> str:
        """Only a host of the inventory, or of another slice, may drop its domain; others could be of any cluster."""
        host = node_name(node.host or "")
        for name in (node_name(node.name), host):
            if name in self._members or name in self._remnants:
                return name
            if name in self._aliases:
                return self._aliases[name]
        if node.host or self.run.part or short(node.name) == node.name:
            # Kubernetes lowers the case of a host's name.
            spellings = (host, host.lower()) if host else (node.name,)
            return next(filter(None, map(self._member_names.host, spellings)), short(node.name))
        return node.name

    def pool(self) -> list[Member]:
        """Every member, or those of fleet_group."""
        group = self._settings["group"]
        pool = [member for member in self._members.values() if not group or group in member.groups]
        if not pool and group and group not in self.survey.groups:
            known = sorted({name for member in self._members.values() for name in member.groups})
            raise FleetError(f"No node is in a group named {group}.", f"Choose from {some(known, 30)}.")
        return pool

    def workers(self) -> list[Member]:
        return [member for member in self.pool() if not self.is_protected(member.name)]

    def idle(self, intent: str, unfinished: Iterable[str] = ()) -> list[str]:
        """Those that an earlier run began with come first, so that a rerun finishes and takes no more."""
        group, count, pool, workers = self._settings["group"], self._settings["count"], self.pool(), self.workers()
        begun = [m.name for m in pool if m.intent == intent and not (m.busy or m.jobs) and self.is_allowed(m.name)]
        unfinished = list(filter(self.is_allowed, unfinished))
        begun = [name for name in dict.fromkeys([*unfinished, *begun]) if name not in self._unwanted]
        if unfinished and begun and count is None:
            return begun
        emptiest_first = sorted(workers, key=lambda member: -member.load)[::-1]
        idle = [member for member in emptiest_first if member.idle and self.is_allowed(member.name)]
        spared = "".join(f" {why}." for why in self._spared(workers))
        if spared:
            self.run.note(f"Not taken as idle:{spared}")
        reasons = {member.name: self._unwanted[member.name] for member in idle if member.name in self._unwanted}
        idle = [member for member in idle if member.name not in reasons]
        # A request that no worker meets may be misspelt. One that only busy workers meet is not.
        if workers and not begun and count is None and all(member.name in self._unwanted for member in workers):
            raise capabilities.none_fits(reasons or self._unwanted)
        if count is None:
            taken = self._budget.fit(self._members.values(), idle)
            if not taken and not begun:
                self._budget.check(self._members.values(), [member.name for member in idle[:1]])
                if workers and not any(self.is_allowed(member.name) for member in workers):
                    raise FleetError("--limit or fleet_exclude leaves out every worker.", "Select others.")
                self.run.note("No node is idle, so there is nothing to do.")
            if len(taken) < len(idle):
                self.run.note(f"Left {len(idle) - len(taken)} idle node(s), to stay within fleet_max_unavailable.")
        else:
            surplus = max(sum(member.intent != intent for member in pool) - count, 0)
            taken = idle[:surplus]
            if len(taken) < surplus:
                raise FleetError(
                    f"{group} is {surplus} above fleet_count={count}, and only {len(taken)} of its nodes are idle"
                    f"{' and satisfy fleet_select' if reasons else ''}.",
                    f"Set fleet_count={count + surplus - len(taken)}, or name busy nodes in fleet_nodes.",
                )
            if not taken and not begun:
                self.run.note(f"{group} is not above fleet_count={count}.")
        return [*begun, *sorted(member.name for member in taken)]

    def _spared(self, workers: list[Member]) -> list[str]:
        alike: dict[str, list[str]] = {}
        for member in workers:
            if member.spared and replace(member, spared="").idle and self.is_allowed(member.name):
                alike.setdefault(member.spared, []).append(member.name)
        return [f"{some(names)}, as {why}" for why, names in list(alike.items())[:_SHOWN_REASONS]]

    def within_limit(self, names: list[str]) -> list[str]:
        """A worker that the inventory lacks stays selected, so that it gets a row and fails."""
        if names and self._left_out.issuperset(names):
            raise _all_excluded(names)
        if not (names and self.run.part) and not any(self.host_of(name) and self.is_allowed(name) for name in names):
            raise FleetError("No worker of the cluster is in the inventory, or within --limit.", "Add them to it.")
        return [name for name in names if self.is_allowed(name)]

    def has_gone(self, name: str) -> bool:
        return name in self._gone

    def outside_the_inventory(self, strangers: list[NodeRun]) -> list[NodeRun]:
        """A host that the cluster knows under another name is neither new nor gone, and is refused."""
        for node in strangers:
            if node.host and (other := self._aliases.get(self._context.address(node.host))):
                raise FleetError(
                    f"{node.host} has the address of the cluster's node {other}.",
                    f"If they are one machine, call it {other} in the inventory. If not, correct the address.",
                )
        return [node for node in strangers if not node.host]

    def _refuse_selection(self) -> None:
        run = self.run
        for name in run.nodes if not run.needs.overview else ():
            if short(name) in self._protected:
                raise FleetError(f"{name} is {self._protected[short(name)]}.", "Select only workers.")
        if strangers := run.flow.typos(self, [node for node in run.nodes.values() if node.before is None]):
            where = "the cluster or the inventory" if run.needs.joins or run.needs.leaves else "the cluster"
            known = {name.lower(): name for name in (*run.inventory, *self._members)}
            close = difflib.get_close_matches(strangers[0].name.lower(), known, n=1)
            hint = f" Did you mean {known[close[0]]}?" if close and not strangers[0].host else ""
            raise FleetError(f"{some(node.name for node in strangers)} is not in {where}.", f"Check the name.{hint}")
