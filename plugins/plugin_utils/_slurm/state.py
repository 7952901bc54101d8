"""A reading of a Slurm cluster with the operator's choices, and what follows from the two."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._slurm import keys
from ...module_utils._slurm.model import release
from ...module_utils._text import some
from .._action import FleetAction
from .._slurm_conf.config import Config
from .leaving import is_future


@dataclass
class State:
    cluster: dict[str, Any]
    nodes: dict[str, dict[str, Any]]
    files: list[dict[str, Any]]
    addresses: dict[str, list[str]]
    settings: Mapping[str, Any]
    demand: dict[str, Any] | None = None

    @classmethod
    def read(cls, action: FleetAction, settings: Mapping[str, Any], **options: Any) -> State:
        found = action.require("slurm_cluster_info", {"prefix": settings["slurm_prefix"], **options}, secret=True)
        if settings["slurm_distribution"] != "auto":
            found["cluster"]["distribution"] = settings["slurm_distribution"]
        return cls(found["cluster"], found["nodes"], found["files"], found["addresses"], settings, found.get("demand"))

    def is_dynamic(self, like: Mapping[str, Any] | None = None) -> bool:
        """Whether a new node should register itself, rather than get a line in slurm.conf."""
        if self.settings["slurm_node_kind"] != "auto":
            return bool(self.settings["slurm_node_kind"] == "dynamic")
        if like:
            return bool(like["dynamic"])
        return not self.nodes or any(node["dynamic"] for node in self.nodes.values())

    @property
    def needs_restarts(self) -> bool:
        """Before 24.11, `scontrol reconfigure` cannot take a change to the static nodes."""
        return release(self.cluster["version"]) < (24, 11)

    def obstacles_to_joining(self, dynamic_nodes: int) -> Iterator[FleetError]:
        cluster = self.cluster
        if obstacle := keys.obstacle(cluster):
            yield obstacle
        size = len(self.nodes) + dynamic_nodes
        if dynamic_nodes and release(cluster["version"]) < (23, 11) and size > cluster["tree_width"]:
            yield FleetError(
                f"With TreeWidth={cluster['tree_width']}, this Slurm cannot reach {size} dynamic nodes.",
                "Set TreeWidth=65533 and restart Slurm.",
            )
        if dynamic_nodes and cluster["select_type"] != "select/cons_tres":
            yield FleetError(
                f"Dynamic nodes need select/cons_tres, not {cluster['select_type']}.",
                "Set fleet_slurm_node_kind=static.",
            )
        if dynamic_nodes and size > cluster["max_nodes"]:
            yield FleetError(
                f"MaxNodeCount={cluster['max_nodes']} leaves no room for {dynamic_nodes} more dynamic node(s).",
                f"Raise it to {size} or more and restart slurmctld.",
            )

    def obstacles_to_editing(self, config: Config, restart: bool) -> Iterator[FleetError]:
        """Loading a file loads all of it, so the file must hold nothing new but our edit."""
        cluster, primary = self.cluster, self.cluster["controllers"][0]
        if not primary["up"]:
            yield FleetError(f"The primary controller {primary['name']} is down.", "Bring it back, then run again.")
        elif primary["name"].partition(".")[0] != cluster["hostname"].partition(".")[0]:
            yield FleetError(
                f"fleet_controller is {cluster['hostname']}, and the primary controller is {primary['name']}.",
                "Point fleet_controller at the primary.",
            )
        elif restart and not cluster["restartable"]:
            yield FleetError(
                "systemd does not run slurmctld.", "Make it a service, or set fleet_slurm_config_mode=print."
            )
        if not cluster["conf_loaded"]:
            yield FleetError(
                f"{cluster['conf_path']} has changes that the controller has not loaded.", "Load or undo them first."
            )
        written = {name: entry.get("State").upper() or "UP" for name, entry in config.partitions().items()}
        # Jobs would start or end in the moment before we could set these again. Other settings we put back.
        kept = [] if restart else cluster["reconfig_flags"]
        live_only = [
            name
            for name, state in cluster["partitions"].items()
            if written.get(name) != state
            and not ("keeppartinfo" in kept or ("keeppartstate" in kept and name in written))
        ]
        if live_only:
            yield FleetError(
                f"Partition {some(live_only)} was created or changed with scontrol, which a reload would undo.",
                "Put that into slurm.conf and load it, or undo it.",
            )

    def behind(self, restart: bool, moving: Collection[str]) -> dict[str, list[str]]:
        """The other hosts that need an edit's files or a restart, with the services that each restarts."""
        copied = self.cluster["distribution"] == "copied"
        behind: dict[str, list[str]] = {}
        if copied:
            behind.update({name: [] for name in self.settings["login_nodes"]})
        if copied or restart:
            # A powered-down node wakes with its old copies, but with a fresh slurmd.
            members = [
                name
                for name, node in self.nodes.items()
                if name not in moving and not is_future(node) and (copied or not node["dormant"])
            ]
            behind.update({name: ["slurmd"] if restart else [] for name in members})
        for backup in self.cluster["controllers"][1:]:
            behind.setdefault(backup["name"], []).append("slurmctld")
        return behind

    def _is_up(self, name: str) -> bool:
        return bool(self.nodes[name]["responding"] and not self.nodes[name]["dormant"])

    def sort_out(self, behind: Mapping[str, list[str]]) -> tuple[dict[str, list[str]], list[str]]:
        """The hosts that can take a change now, and notes on the others."""
        down = [name for name in behind if name in self.nodes and not self._is_up(name)]
        barred = [] if self.settings["slurm_restart_members"] else [n for n in behind if "slurmd" in behind[n]]
        barred = [name for name in barred if name not in down]
        notes = [
            f"{some(names)} {text}"
            for names, text in (
                (
                    down,
                    "is down and lacks the new configuration. Once it is back, add_nodes or remove_nodes brings it.",
                ),
                (barred, "still needs its slurmd restarted. Run again with fleet_slurm_restart_members=true."),
            )
            if names
        ]
        return {name: services for name, services in behind.items() if name not in down + barred}, notes
