"""Plans a change of Slurm's membership: the edits, who may make them, and who must restart."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._capabilities.offer import as_features, in_features
from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import IS_ALIVE
from ...module_utils._text import failure, some
from .. import _hostlist
from .._slurm_conf import add
from .._slurm_conf.config import Config
from .._slurm_conf.remove import remove
from . import leaving, node_definition, returning
from .state import State

OUR_FILES = ("gpufleet_nodes.conf", "gpufleet_gres.conf")


@dataclass
class Plan:
    config: Config
    # The nodes that come or go with this plan, and the static ones among them.
    nodes: list[str] = field(default_factory=list)
    static: list[str] = field(default_factory=list)
    failures: dict[str, dict[str, str]] = field(default_factory=dict)
    node_facts: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # By node, the queued jobs that end with it.
    doomed: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    restart: bool = False
    behind: dict[str, list[str]] = field(default_factory=dict)
    actions: list[str] = field(default_factory=list)
    # Capability tags for the nodes whose features are not in a file of ours to edit.
    live_tags: dict[str, list[str]] = field(default_factory=dict)
    # In print mode, the edit that the operator must make.
    printed: list[str] = field(default_factory=list)
    # The static nodes that join, by partition, and the members of each NodeSet.
    joins: dict[str, list[str]] = field(default_factory=dict)
    node_sets: dict[str, list[str]] = field(default_factory=dict)


class Planner:
    def __init__(self, state: State) -> None:
        self._state = state
        self._config = Config.load(state.files)
        self._mode = state.settings["slurm_config_mode"]

    def writable(self, path: str) -> bool:
        if self._mode == "include":
            return os.path.basename(path) in OUR_FILES
        managed = path in self._config.files and self._config.manager(path)
        return not managed or self._state.settings["slurm_edit_managed"]

    def join(self, candidates: Mapping[str, Mapping[str, Any]]) -> Plan:
        self._as_if_forgotten([name for name, one in candidates.items() if one["facts"].get("is_replacement")])
        plan, state = Plan(self._config), self._state
        alike, switches = defaultdict(list), {}
        for name, candidate in candidates.items():
            try:
                definition = node_definition.define(name, candidate, state, self._config, self.writable)
            except FleetError as error:
                plan.failures[name] = error.as_failure()
                continue
            plan.node_facts[name] = {"dynamic": dict(definition.attributes) if definition.dynamic else None}
            if name not in state.nodes:
                alike[definition].append(name)
                if former := returning.as_model(name, candidate, state, self._config):
                    plan.actions.append(returning.describe(name, former, candidate["settings"]))
                    switches[former["switch"]] = candidate["facts"]["traits"].get("above", [])
        for definition, names in alike.items():
            try:
                config = plan.config
                if definition.switch and definition.switch in switches:
                    config = returning.with_switch(config, names, definition.switch, switches[definition.switch])
                plan.config = node_definition.write(config, names, definition, state, self.writable)
            except FleetError as error:
                plan.failures.update(dict.fromkeys(names, error.as_failure()))
                continue
            plan.nodes += names
            if definition.dynamic:
                attributes = " ".join(f"{key}={value}" for key, value in definition.attributes)
                plan.actions.append(f"register {_hostlist.fold(names)} as dynamic: {attributes}")
            else:
                plan.static += names
        for obstacle in state.obstacles_to_joining(len(plan.nodes) - len(plan.static)):
            raise obstacle
        return self._finish(plan, bystanders=[])

    def _as_if_forgotten(self, names: Sequence[str]) -> None:
        """In a plan, the old machines are still members."""
        if old := [name for name in names if name in self._state.nodes]:
            others = {name: node for name, node in self._state.nodes.items() if name not in old}
            self._config, self._state = remove(self._config, old), replace(self._state, nodes=others)

    def traits(self, names: Sequence[str]) -> dict[str, dict[str, Any]]:
        members = filter(self._state.nodes.__contains__, names)
        return {name: {"traits": returning.traits(name, self._state, self._config)} for name in members}

    def forget(self, candidates: Mapping[str, Mapping[str, Any]], drained: bool) -> Plan:
        nodes, outdated = self._state.nodes, []
        for name in filter(nodes.__contains__, candidates):
            facts = candidates[name]["facts"]
            is_other = facts.get("is_replacement") or facts.get("has_other_gpus")
            outdated += [name] * bool(is_other or returning.is_outdated(name, facts, self._state, self._config))
        plan = self.leave([name for name in outdated if not nodes[name]["responding"]], drained)
        plan.failures.update({name: IS_ALIVE for name in outdated if nodes[name]["responding"]})
        plan.node_facts = self.traits(plan.nodes)
        return plan

    def publish(self, tags: Mapping[str, list[str]], live_only: bool) -> Plan:
        plan, defined, nodes = Plan(self._config), self._config.nodes(), self._state.nodes
        ways_in = {statement.get("Feature") for statement in self._config.node_sets().values()}
        alike, passing = defaultdict(list), []
        for name in filter(nodes.__contains__, tags):
            entry = defined.get(name)
            written = add.split_features(entry.get("Feature")) if entry else []
            outdated = entry is not None and in_features(written) != tags[name]
            lost = ways_in.intersection(nodes[name]["features"]).difference(
                as_features(tags[name], nodes[name]["features"])
            )
            if lost and nodes[name]["busy"]:
                plan.failures[name] = failure(
                    f"Without {some(lost)} it would leave a NodeSet, under its jobs.", "Run again when it is empty."
                )
            elif not (entry and outdated) or live_only:
                if nodes[name]["published"] != tags[name]:
                    plan.live_tags[name] = tags[name]
                    passing += [name] * outdated
            elif self._mode == "print" or self.writable(entry.statement.path):
                alike[",".join(as_features(tags[name], written))].append(name)
            else:
                plan.failures[name] = failure(
                    f"It is defined in {entry.statement.path}, which is not ours to write.",
                    "Set fleet_slurm_config_mode=print for the lines, or fleet_slurm_edit_managed=true.",
                )
        for features, names in alike.items():
            plan.config = add.define(plan.config, names, {"Feature": features}, self.writable)
            plan.nodes += names
        plan.nodes += plan.live_tags
        if plan.live_tags:
            plan.actions.append(f"set the features of {_hostlist.fold(plan.live_tags)} with scontrol")
        if passing:
            plan.notes.append(
                f"The capabilities of {_hostlist.fold(passing)} are not in slurm.conf, and last until it is"
                " next loaded. Then run publish_capabilities."
            )
        return self._finish(plan, bystanders=plan.nodes)

    def leave(self, names: Sequence[str], drained: bool) -> Plan:
        plan, nodes = Plan(self._config), self._state.nodes
        for name in filter(nodes.__contains__, names):
            node = nodes[name]
            if objection := (
                leaving.reserved(name, node)
                or (leaving.occupied(node) if drained else None)
                or leaving.asked_for(node, self._state.settings["on_timeout"])
            ):
                plan.failures[name] = objection
            else:
                plan.nodes.append(name)
                if queued := leaving.queued_jobs(node):
                    plan.notes.append(f"Queued job {queued} asks for {name} by name, so Slurm will end it.")
                    plan.doomed[name] = leaving.doomed(node)
        plan.static = [name for name in plan.nodes if not nodes[name]["dynamic"]]
        plan.config = remove(self._config, plan.nodes)
        if dynamic := [name for name in plan.nodes if nodes[name]["dynamic"]]:
            plan.actions.append(f"delete the dynamic {_hostlist.fold(dynamic)}")
        # Empty nodes leave first, and until the busy ones follow, those are members like any other.
        busy = [name for name in plan.nodes if nodes[name]["busy"]]
        return self._finish(plan, bystanders=busy if busy != plan.nodes else [])

    def _finish(self, plan: Plan, bystanders: Sequence[str]) -> Plan:
        changed = plan.config.changed()
        if not changed:
            return plan
        self._find_partitions(plan)
        if self._mode == "print":
            plan.printed = [*plan.config.instructions(), *self._partition_commands(plan)]
            return plan
        self._refuse_others_files(plan.config)
        if stuck := [path for path in changed if path in self._state.cluster["read_only"]]:
            raise FleetError(
                f"Even root cannot write {some(stuck)} on the controller.",
                "Make it writable, or set fleet_slurm_config_mode=print.",
            )
        plan.restart = bool(plan.static) and self._state.needs_restarts
        for obstacle in self._state.obstacles_to_editing(self._config, plan.restart):
            raise obstacle
        plan.behind = self._state.behind(plan.restart, set(plan.nodes).difference(bystanders))
        plan.actions += [f"edit {some(changed)}, keeping backups", *self._reloads(plan)]
        members = [name for name, services in plan.behind.items() if "slurmd" in services]
        if members and not self._state.settings["slurm_restart_members"]:
            raise FleetError(
                f"For this change Slurm {self._state.cluster['version']} needs us to {'; '.join(self._reloads(plan))}.",
                "Running jobs survive that. Allow it with -e fleet_slurm_restart_members=true.",
            )
        return plan

    def _refuse_others_files(self, config: Config) -> None:
        for path in (path for path in config.changed() if not self.writable(path)):
            if self._mode != "include":
                raise FleetError(
                    f"Another tool writes {path}: {config.manager(path)!r}.",
                    "Set fleet_slurm_config_mode to include or print, or set fleet_slurm_edit_managed=true.",
                )
            raise FleetError(
                f"In include mode we write only {' and '.join(OUR_FILES)}, but this change needs {path}.",
                "Create and Include those files, and let partitions take nodes through a NodeSet. Or set"
                " fleet_slurm_config_mode=print. The change:\n" + "\n".join(config.instructions()),
            )

    def _find_partitions(self, plan: Plan) -> None:
        partitions, defined, members = add.Partitions(plan.config), plan.config.nodes(), self._state.nodes
        new = {name: add.split_features(defined[name].get("Feature")) for name in plan.static if name not in members}
        for name, features in new.items():
            for partition in partitions.of(name, features):
                plan.joins.setdefault(partition, []).append(name)
        plan.node_sets = partitions.node_sets({**{name: node["features"] for name, node in members.items()}, **new})

    def _partition_commands(self, plan: Plan) -> list[str]:
        if "keeppartinfo" not in self._state.cluster["reconfig_flags"] or self._state.needs_restarts:
            return []
        leaves = defaultdict(list)
        for name in filter(self._state.nodes.__contains__, plan.static):
            for partition in self._state.nodes[name]["groups"]:
                leaves[partition].append(name)
        return [
            f"{when} loading, run: scontrol update PartitionName={name} Nodes{sign}={_hostlist.fold(nodes)}"
            for when, sign, moves in (("Before", "-", leaves), ("After", "+", plan.joins))
            for name, nodes in moves.items()
        ]

    def _reloads(self, plan: Plan) -> list[str]:
        primary = self._state.cluster["controllers"][0]["name"]
        reloads = [f"{'restart' if plan.restart else 'reconfigure'} slurmctld on {primary}"]
        if self._state.cluster["distribution"] == "copied" and plan.behind:
            reloads.append(f"copy the files to {_hostlist.fold(plan.behind)}")
        for service in ("slurmctld", "slurmd"):
            if names := [name for name, services in plan.behind.items() if service in services]:
                reloads.append(f"restart {service} on {_hostlist.fold(names)}")
        return reloads
