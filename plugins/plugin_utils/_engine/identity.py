"""Whether the machine that the inventory leads to is the node that we mean.

The address that Ansible dials says nothing, as a jump host, NAT or a management network may lie between. So the
machine says who it is, and that is held against what the scheduler knows.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._fleet.member import Member
from ...module_utils._text import failure, some
from .inventory import short
from .run import NodeRun, Run

_REMEDY = "Correct its address in the inventory. If the machine has moved on, take it out of the inventory."
_IDS = {"system_uuid": "system UUID", "machine_id": "machine id"}


def is_needed(run: Run) -> bool:
    """The index, for a machine that is yet to say who it is."""
    asks = {"identify", *["power_off"] * run.needs.leaves}
    return any(asks.intersection(node.steps) for node in run.nodes.values())


def index(run: Run, members: Iterable[Member]) -> dict[str, str]:
    """Whose each name and address is."""
    has_outsiders = run.needs.joins or any("power_off" in node.steps and not node.before for node in run.nodes.values())
    owners = {_key(host): short(host) for host in (run.inventory if has_outsiders else ()) if host != "localhost"}
    owners.update({_key(name): member.name for member in members for name in _names(member.name, member.identity)})
    return owners


def known_names(node: NodeRun) -> list[str]:
    return _names(node.name, _known(node))


def fingerprint(machine: Mapping[str, Any]) -> str:
    """What outlives a reboot, and differs on a machine that was reimaged or made from this one's image."""
    return " ".join(machine[key] for key in ("hostname", *_IDS))


def objection(run: Run, node: NodeRun, machine: Mapping[str, Any]) -> dict[str, str] | None:
    is_new = not node.before or (run.needs.joins and not _known(node))
    if why := (_why_not_new if is_new else why_not_member)(run, node, machine):
        return failure(f"The inventory leads to another machine, {machine['hostname']}: {why}.", _REMEDY)
    return None


def why_not_member(run: Run, node: NodeRun, machine: Mapping[str, Any]) -> str:
    known = _known(node)
    daemon = machine["daemons"].get(known.get("daemon"), {})
    if daemon.get("names") and node.name not in daemon["names"]:
        return f"its {known['daemon']} runs as {some(daemon['names'])}"
    if daemon.get("cluster") and daemon["cluster"] != run.cluster.get("name", daemon["cluster"]).lower():
        return f"its {known['daemon']} belongs to the cluster {daemon['cluster']}"
    is_joining = run.needs.joins and node.name in run.nodes  # It may have been reimaged for that.
    ids = [key for key in _IDS if known.get(key) and machine[key] and not is_joining]
    if ids and known[ids[0]].lower() != machine[ids[0]].lower():
        return f"its {_IDS[ids[0]]} is {machine[ids[0]]}, and the cluster has {known[ids[0]]} for {node.name}"
    own = set(map(_key, known_names(node)))
    if daemon.get("names") or _key(machine["hostname"]) in own:
        return ""
    if (other := run.known_as.get(_key(machine["hostname"]), node.name)) != node.name:
        return f"that is the cluster's {other}"
    if own.intersection(map(_key, machine["names"])):
        return ""
    return f"the cluster knows {node.name} as {some(dict.fromkeys(known_names(node)))}, which is none of its names"


def why_no_successor(node: NodeRun) -> dict[str, str] | None:
    """An old address alone may lead to any machine."""
    hostname = node.facts["machine"].partition(" ")[0]
    if _key(hostname) in map(_key, (node.name, *known_names(node))):
        return None
    return failure(f"The inventory leads to a machine that calls itself {hostname}, so it replaces nothing.", _REMEDY)


def _why_not_new(run: Run, node: NodeRun, machine: Mapping[str, Any]) -> str:
    names = [name for daemon in machine["daemons"].values() for name in daemon["names"]]
    if _key(machine["hostname"]) != _key(node.name):
        names += [machine["hostname"], *machine["names"]]
    others = (run.known_as.get(_key(name), node.name) for name in names)
    if other := next((other for other in others if _key(other) != _key(node.name)), ""):
        return f"that is {other}"
    twin = run.known_as.setdefault(machine["boot_id"], node.name)
    return "" if twin == node.name else f"it leads there for {twin} too"


def _known(node: NodeRun) -> Mapping[str, Any]:
    """A replaced node has its successor's."""
    return dict(node.facts.get("identity") or node.member.identity)


def _names(name: str, known: Mapping[str, Any]) -> list[str]:
    return list(known.get("names") or [name])


def _key(name: str) -> str:
    return short(name).lower()
