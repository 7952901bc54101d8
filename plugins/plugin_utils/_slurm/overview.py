"""What `status` says about a Slurm cluster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .._engine.inventory import Inventory
from .._slurm_conf.config import Config
from . import node_definition
from .state import State

_DISTRIBUTIONS = {
    "configless": "configless: nodes fetch it from the controller",
    "shared": "on a shared file system",
    "copied": "copied to each node",
}


def describe(
    state: State, inventory: Iterable[str], candidates: Mapping[str, Mapping[str, Any]]
) -> tuple[dict[str, str], list[str]]:
    """Facts by their labels, and what would stop a workflow. The candidates come with their own settings."""
    cluster, dynamic = state.cluster, sum(node["dynamic"] for node in state.nodes.values())
    kind = "dynamic" if state.is_dynamic() else "static"
    facts = {
        "Cluster": f"{cluster['name']}, Slurm {cluster['version']}, {cluster['auth_type']}",
        "Controllers": ", ".join(
            f"{item['name']} ({'up' if item['up'] else 'DOWN'})" for item in cluster["controllers"]
        ),
        "Nodes": f"{len(state.nodes) - dynamic} static, {dynamic} dynamic; new ones join as {kind}",
        "Config": f"{cluster['conf_path']}, {_DISTRIBUTIONS[cluster['distribution']]}",
    }
    likes = [state.nodes.get(wishes["slurm_like"]) for wishes in candidates.values()] or [None]
    obstacles = [f"add_nodes: {error}" for error in state.obstacles_to_joining(sum(map(state.is_dynamic, likes)))]
    if cluster["lock_holder"]:
        obstacles.append(f"Every change: the lock is held by {cluster['lock_holder']}.")
    if cluster["pending"]["reload"]:
        obstacles.append("A change to the configuration was interrupted. The next workflow settles it first.")
    if cluster["pending"]["behind"]:
        obstacles.append(
            f"{some(cluster['pending']['behind'])} lacks the latest configuration. add_nodes or remove_nodes brings it."
        )
    try:
        config = Config.load(state.files)
        config.nodes()
    except FleetError as error:
        return facts, [*obstacles, f"add_nodes and remove_nodes: {error}"]
    managed = [f"{path} says {config.manager(path)!r}" for path in config.files if config.manager(path)]
    facts["Config owner"] = f"another tool: {some(managed, 3)}" if managed else "you: no file has a managed-by header"
    obstacles += _placing(state, config, candidates)
    if state.settings["slurm_config_mode"] != "print":
        found = _editing(state, config, kind == "static", Inventory(inventory))
        obstacles += [f"Editing the configuration: {obstacle}" for obstacle in found]
    return facts, obstacles


def _placing(state: State, config: Config, candidates: Mapping[str, Mapping[str, Any]]) -> list[str]:
    alike = defaultdict(list)
    names_by_obstacle: dict[str, list[str]] = defaultdict(list)
    for name, wishes in candidates.items():
        alike[repr(wishes)].append(name)
    for names in alike.values():
        obstacles = node_definition.obstacles(names[0], candidates[names[0]], state, config)
        for obstacle in dict.fromkeys(map(str, obstacles)):
            names_by_obstacle[obstacle] += names
    return [f"Adding {some(names)}: {obstacle}" for obstacle, names in names_by_obstacle.items()]


def _editing(state: State, config: Config, static: bool, inventory: Inventory) -> list[str]:
    settings, restart = state.settings, static and state.needs_restarts
    found = [str(error) for error in state.obstacles_to_editing(config, restart)]
    if config.manager(config.main) and settings["slurm_config_mode"] == "edit" and not settings["slurm_edit_managed"]:
        found.append("Another tool writes slurm.conf. Choose a fleet_slurm_config_mode.")
    if restart and not settings["slurm_restart_members"]:
        found.append("This Slurm must restart slurmd on every member. Allow it with fleet_slurm_restart_members=true.")
    peers, _notes = state.sort_out({name: [] for name in state.behind(restart, ())})
    if unlisted := [name for name in peers if not inventory.host(name)]:
        found.append(f"{some(unlisted)} must take the new configuration, but is not in the inventory. Add it.")
    return found
