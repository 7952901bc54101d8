"""Reads kubespray's inventory, and adds and removes its workers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .._names import check_ipv4, check_name
from .._yaml.tree import looks_like_yaml
from . import addresses
from .addresses import CONNECT_TO, NewHost
from .inventory_ini import IniSource
from .inventory_source import Source, Variable
from .inventory_yaml import YamlSource

GPU = "gpu"
_WORKERS = "kube_node"
_CONTROL_PLANE = "kube_control_plane"
_ETCD = "etcd"
_ADDRESSES = ("ip", "access_ip", *CONNECT_TO)


class Inventory:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.variables: dict[str, dict[str, Variable]] = {}
        # By group, the hosts that it lists itself.
        self.direct: dict[str, set[str]] = {group: set() for group in source.children}
        for mention in source.mentions:
            self.direct.setdefault(mention.group, set()).update(mention.names)
            for name in mention.names:
                self.variables.setdefault(name, {}).update(mention.variables)
        self.hosts = {name: _address(variables) for name, variables in self.variables.items()}
        self.workers = self.members(self.spellings(_WORKERS))
        self.control_plane = self.members(self.spellings(_CONTROL_PLANE))
        self.protected = {
            **dict.fromkeys(self.members(self.spellings(_ETCD)), "an etcd member"),
            **dict.fromkeys(self.control_plane, "part of the control plane"),
        }

    def spellings(self, group: str) -> list[str]:
        """The file's names for a group, the one with most hosts first. kubespray 2.16 renamed its groups."""
        found = [name for name in self.direct if _modern(name) == _modern(group)]
        return sorted(found, key=lambda name: -len(self.direct[name]))

    def family(self, groups: Iterable[str]) -> set[str]:
        """These groups and all below them."""
        found: set[str] = set()
        pending = list(groups)
        while pending:
            if (group := pending.pop()) not in found:
                found.add(group)
                pending += self.source.children.get(group, [])
        return found

    def members(self, groups: Iterable[str]) -> set[str]:
        return {name for group in self.family(groups) for name in self.direct.get(group, ())}


def read(text: str) -> Inventory:
    found = Inventory(YamlSource(text) if looks_like_yaml(text) else IniSource(text))
    if not found.spellings(_WORKERS):
        raise FleetError("It has no group kube_node or kube-node.", "Give the path of kubespray's inventory.")
    return found


def add(text: str, hosts: Sequence[NewHost], groups: Sequence[str] = ()) -> str:
    """Make the hosts workers, and members of these other groups."""
    inventory = read(text)
    hosts = list(dict.fromkeys(hosts))
    _check_new(inventory, hosts)
    model = _model(inventory)
    home = next((one.group for one in inventory.source.mentions if model in one.names and one.variables), "all")
    habits = addresses.Habits(
        inventory.variables.get(model, {}), [inventory.variables[one] for one in inventory.workers]
    )
    has_gpu_group = GPU in inventory.direct
    follows = not groups and model in inventory.members([GPU])
    wanted: dict[bool, dict[str, set[str]]] = {}
    additions: dict[str, dict[str, dict[str, str | Variable]]] = {}
    for host in hosts:
        is_new = host.name not in inventory.hosts
        gpu = has_gpu_group and (follows and is_new if host.gpu is None else host.gpu)
        if gpu not in wanted:
            wanted[gpu] = _groups(inventory, [*groups, *[GPU] * gpu])
        for group, members in wanted[gpu].items():
            if host.name not in members:
                additions.setdefault(group, {})[host.name] = {}
        if is_new:
            usable = home in wanted[gpu] or (home in ("all", "ungrouped") and _lists_hosts(inventory, home))
            place = additions.setdefault(home if usable else next(iter(wanted[gpu])), {})
            place[host.name] = habits.variables(host)
    return inventory.source.add(additions) if additions else text


def remove(text: str, names: Iterable[str]) -> str:
    inventory = read(text)
    wanted = dict.fromkeys(names)
    _refuse_special(inventory, wanted)
    for mention in inventory.source.mentions:
        if len(mention.names) > 1 and (inside := [name for name in mention.names if name in wanted]):
            raise FleetError(f"Line {mention.line}: {some(inside)} is part of a range.", "List its hosts one by one.")
    edited = inventory.source.remove(wanted)
    if left := wanted.keys() & read(edited).hosts.keys():
        raise FleetError(f"{some(sorted(left))} is written as a pattern.", "List it by its plain name.")
    return edited


def _modern(group: str) -> str:
    name = group.replace("-", "_")
    return _CONTROL_PLANE if name == "kube_master" else name


def _address(variables: dict[str, Variable]) -> str | None:
    return next((variables[key].text for key in _ADDRESSES if key in variables), None)


def _lists_hosts(inventory: Inventory, group: str) -> bool:
    return bool(inventory.direct.get(group)) or (group in inventory.direct and isinstance(inventory.source, IniSource))


def _refuse_special(inventory: Inventory, names: Iterable[str]) -> None:
    for name in names:
        if name in inventory.protected:
            raise FleetError(f"{name} is {inventory.protected[name]}.", "Only workers can be added and removed.")
        if name not in inventory.hosts and (name == "all" or name in inventory.direct):
            raise FleetError(f"{name} is a group.", "Name hosts.")
        if not name or set(name) & set("*?[]:,!&~ "):
            raise FleetError(f"{name!r} is not the name of one host.", "Name each host, without patterns.")


def _check_new(inventory: Inventory, hosts: Sequence[NewHost]) -> None:
    _refuse_special(inventory, (host.name for host in hosts))
    owners = {address: name for name, address in inventory.hosts.items()}
    ip6_owners = {addresses.parse(own["ip6"].text): name for name, own in inventory.variables.items() if "ip6" in own}
    seen = set()
    for host in hosts:
        if host.name in seen:
            raise FleetError(f"{host.name} is given twice, with different settings.", "Give it once.")
        seen.add(host.name)
        if host.name in inventory.hosts:
            known = [value.text for key, value in inventory.variables[host.name].items() if key in _ADDRESSES]
            if host.ip and known and host.ip not in known:
                raise FleetError(
                    f"{host.name} is already listed, at {inventory.hosts[host.name]}.",
                    "Check the address. To change it, remove the host first.",
                )
            continue
        check_name(host.name)
        check_ipv4(host.name, host.ip)
        if host.ansible_host:
            check_name(host.ansible_host.lower())
        if (owner := owners.setdefault(host.ip, host.name)) != host.name:
            raise FleetError(f"{host.ip} is already the address of {owner}.", f"Check the address of {host.name}.")
        addresses.check(host)
        ip6 = addresses.parse(dict(host.addresses).get("ip6", ""))
        if ip6 and (owner := ip6_owners.setdefault(ip6, host.name)) != host.name:
            raise FleetError(f"{ip6} is already the ip6 of {owner}.", f"Check that of {host.name}.")


def _model(inventory: Inventory) -> str:
    """The last worker that has settings of its own, a plain one if there is any."""
    workers = [name for name in reversed(inventory.hosts) if name in inventory.workers]
    return max(workers, key=lambda name: (bool(inventory.variables[name]), name not in inventory.protected), default="")


def _groups(inventory: Inventory, given: Sequence[str]) -> dict[str, set[str]]:
    """The groups to list a host in, as the file spells them, each with the hosts that need no listing."""
    workers = inventory.spellings(_WORKERS)[0]
    guarded = inventory.family(inventory.spellings(_CONTROL_PLANE) + inventory.spellings(_ETCD))
    chosen = [workers]
    for name in given:
        spelled = inventory.spellings(name) or [name]
        if spelled[0] not in inventory.direct and name not in (GPU, "all"):
            raise FleetError(f"There is no group {name}.", f"Create it, or use one of: {some(inventory.direct, 20)}.")
        if workers not in inventory.family(spelled) and name != "all":
            chosen.append(spelled[0])
    if not inventory.direct[workers] and (below := inventory.source.children[workers]):
        if inventory.family(below).isdisjoint(chosen):
            raise FleetError(f"{workers} is made of other groups.", f"Name one in groups: {some(below)}.")
        chosen.remove(workers)
    for group in guarded.intersection(chosen):
        raise FleetError(f"The hosts of {group} belong to the control plane or etcd.", "Only workers can be added.")
    return {group: inventory.members(inventory.spellings(group)) for group in chosen}
