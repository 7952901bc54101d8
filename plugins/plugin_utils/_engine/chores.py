"""The steps that are due for the run as a whole, on hosts other than its nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .inventory import Inventory
from .problem import Result
from .run import Run


def take_peers(run: Run, peers: Mapping[str, Any], chore: str) -> None:
    inventory = Inventory(run.inventory)
    hosts = {name: inventory.host(name) for name in peers}
    usable = {name: host for name, host in hosts.items() if host and (run.limit is None or host in run.limit)}
    if missing := [name for name in peers if name not in usable]:
        cause = f"{some(missing)} must take the new configuration, but is outside the inventory or --limit."
        remedy = "Add it to the inventory, and select nodes with fleet_nodes instead of --limit."
        if chore == "check_peers":
            raise FleetError(cause, remedy)
        run.note(f"{cause} {remedy}")
    run.peers.update({host: {"name": name, "work": peers[name]} for name, host in usable.items()})
    if usable:
        run.chores[chore] = list(usable.values())


def _sample(run: Run, host: str, result: Result, problem: dict[str, str] | None) -> None:
    if problem or result["verdict"] == "fail":
        run.note(f"{host} could not be read, so no node was compared with it.")
    else:
        run.profiles[host] = result["profile"]


def _check_peer(run: Run, host: str, result: Result, problem: dict[str, str] | None) -> None:
    if problem:
        raise FleetError(f"{host} must take the new configuration. {problem['cause']}", problem["remedy"])


def _update_peer(run: Run, host: str, result: Result, problem: dict[str, str] | None) -> None:
    if problem and run.needs.leaves:  # A host that still knows a node that has left does no harm.
        run.error = f"{run.error} {host} lacks the new configuration. {problem['cause']} {problem['remedy']}".strip()
        return
    _check_peer(run, host, result, problem)
    run.peers[host]["receipt"] = result["receipt"]
    run.chores["settle"] = [run.anchor]


def _settle(run: Run, host: str, result: Result, problem: dict[str, str] | None) -> None:
    if problem:
        raise FleetError(**problem)
    run.peers.clear()


RECORDERS = {
    "sample": _sample,
    "check_peers": _check_peer,
    "update_peers": _update_peer,
    "settle": _settle,
}
