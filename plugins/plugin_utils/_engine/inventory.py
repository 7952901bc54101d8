"""Pairs a cluster's node names with inventory hosts, which often carry a domain as well."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from ...module_utils._errors import FleetError
from ...module_utils._text import some

NEW_NODES, STANDBY_NODES = "new_nodes", "standby_nodes"


def node_name(host: str) -> str:
    """A host is called NODE@CLUSTER where two clusters have a node of one name."""
    return host.partition("@")[0]


def short(name: str) -> str:
    name = node_name(name)
    return name if is_address(name) else name.partition(".")[0]


def is_address(name: str) -> bool:
    return bool(re.fullmatch(r"\d+(\.\d+){3}|.*:.*", name))


class Inventory:
    def __init__(self, hosts: Iterable[str]) -> None:
        self._hosts = set(hosts)
        self._by_short_name = defaultdict(list)
        for host in sorted(self._hosts):
            self._by_short_name[short(host)].append(host)

    def host(self, name: str) -> str | None:
        if name in self._hosts:
            return name
        alike = self._by_short_name.get(short(name), ())
        matches = [host for host in alike if name == node_name(host) or short(name) in (name, node_name(host))]
        if len(matches) > 1:
            raise FleetError(f"{name} could be {some(matches)}.", "Use its full name.")
        return matches[0] if matches else None
