"""The hosts, other than a run's nodes, that must take a change of the configuration."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .inventory import Inventory
from .problem import Result, problem_of
from .run import Run


def take(run: Run, peers: Mapping[str, Any], chore: str) -> None:
    if not peers:
        return
    inventory, limit = Inventory(run.inventory), set(run.inventory if run.limit is None else run.limit)
    usable = {name: host for name in peers if (host := inventory.host(name)) and host in limit}
    if missing := [name for name in peers if name not in usable]:
        cause = f"{some(missing)} must take the new configuration, but is outside the inventory or --limit."
        remedy = "Add it to the inventory, and select nodes with fleet_nodes instead of --limit."
        if chore == "check_peers":
            raise FleetError(cause, remedy)
        run.note(f"{cause} {remedy}")
    run.peers.update({host: {"name": name, "work": peers[name]} for name, host in usable.items()})
    run.all_peers = list(dict.fromkeys([*run.all_peers, *usable.values()]))
    if usable:
        run.chores[chore] = list(usable.values())


def take_results(run: Run, chore: str, results: Mapping[str, Result]) -> None:
    for host, result in results.items():
        problem = problem_of(chore, result)
        if problem and chore == "update_peers" and run.needs.leaves:  # Knowing a node that has left does no harm.
            run.add_error(f"{host} lacks the new configuration. {problem['cause']} {problem['remedy']}")
        elif problem:
            raise FleetError(f"{host} must take the new configuration. {problem['cause']}", problem["remedy"])
        elif chore == "update_peers":
            run.peers[host]["receipt"] = result["receipt"]
            run.chores["settle"] = [run.anchor]
