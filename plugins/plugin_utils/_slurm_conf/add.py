"""Puts nodes into slurm.conf and topology.conf."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ...module_utils._capabilities.offer import FEATURE_PREFIX
from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .. import _hostlist
from . import node_lists, syntax, topology_yaml
from .config import Config, Entry, expand_at, hosts, per_config
from .remove import PER_NODE_KEYS, drop_from_line
from .syntax import Splice, Statement

# Whether we would rather write this file than another.
Writable = Callable[[str], bool]


def define(config: Config, names: Sequence[str], attributes: Mapping[str, str], writable: Writable) -> Config:
    """Give the nodes these attributes, on a new line for those that have none yet."""
    if clash := config.node_sets().keys() & names or [name for name in names if name.upper() == "DEFAULT"]:
        raise FleetError(f"{some(clash)} is a NodeSet or a keyword, not a node.", "Name the nodes themselves.")
    for key in filter(lambda key: syntax.canonical(key) in ("nodeaddr", "nodehostname"), attributes):
        if len(_hostlist.expand(attributes[key])) != len(names):
            raise FleetError(
                f"{key} does not have one value for each of {some(names)}.", "Give a list of equal length."
            )
    known, share = config.nodes(), _sharing(attributes, names)
    splices, by_entry = [], defaultdict(list)
    for name in names:
        by_entry[known[name].statement if name in known else None].append(name)
    for statement, group in by_entry.items():
        own = share(group)
        if statement is None:
            line = syntax.render({"NodeName": _hostlist.fold(group), **own})
            splices.append(_new_line(config, line, home(config, "slurm", writable)))
        else:
            splices += _update(known[group[0]], group, own)
    return config.apply(splices)


def _sharing(attributes: Mapping[str, str], names: Sequence[str]) -> Callable[[Sequence[str]], dict[str, str]]:
    """Gives the attributes for part of the nodes: lists that pair with the names are cut to match."""
    paired = {}
    for key, value in attributes.items():
        values = _hostlist.expand(value) if syntax.canonical(key) in PER_NODE_KEYS else []
        if len(values) == len(names):
            paired[key] = dict(zip(names, values, strict=False))

    def share(group: Sequence[str]) -> dict[str, str]:
        cut = paired if len(group) != len(names) else {}
        return {**attributes, **{key: _hostlist.fold(own[name] for name in group) for key, own in cut.items()}}

    return share


def _update(entry: Entry, group: Sequence[str], attributes: Mapping[str, str]) -> list[Splice]:
    statement, all_names = entry.statement, hosts(entry.statement, "NodeName")
    current = _sharing({pair.key: pair.value for pair in statement.pairs[1:]}, all_names)(group)
    spelling = {syntax.canonical(key): key for key in current}
    wanted = {spelling.get(syntax.canonical(key), key): value for key, value in attributes.items()}
    differing = {key: value for key, value in wanted.items() if current.get(key, entry.get(key)) != value}
    if not differing:
        return []
    if list(group) == all_names:
        return [statement.set(key, value) for key, value in differing.items()]
    line = syntax.render({statement.pairs[0].key: _hostlist.fold(group), **current, **differing})
    return [*drop_from_line(statement, "NodeName", set(group)), statement.lines_after([line])]


def _new_line(config: Config, line: str, path: str) -> Splice:
    own = config.statements_in(path)
    if last := next((statement for statement in reversed(own) if statement.kind == "nodename"), None):
        return last.lines_after([line])
    if first := next((statement for statement in own if statement.kind in ("nodeset", "partitionname")), None):
        return first.lines_before([line])
    return syntax.insert(path, config.text(path), len(config.text(path)), [line])


def home(config: Config, kind: str, writable: Writable) -> str:
    """The file for a new node line: where the last one is, or else the first that we may write."""
    candidates = _homes(config, kind)
    return next(filter(writable, candidates), candidates[0])


@per_config
def _homes(config: Config, kind: str) -> list[str]:
    with_nodes = [statement.path for statement in reversed(config.statements(kind, "nodename"))]
    return list(dict.fromkeys([*with_nodes, *(path for path, file in config.files.items() if file.kind == kind)]))


def inherited(config: Config, writable: Writable) -> Mapping[str, str]:
    """What NodeName=DEFAULT lines would give a new node."""
    return _inherited_in(config, home(config, "slurm", writable))


@per_config
def _inherited_in(config: Config, path: str) -> Mapping[str, str]:
    probe = "gpufleet-probe"
    return config.apply([_new_line(config, f"NodeName={probe}", path)]).nodes()[probe].inherited


@per_config
def _partition_lists(config: Config) -> dict[str, set[str]]:
    return {name: set(expand_at(entry.statement, entry.get("Nodes"))) for name, entry in config.partitions().items()}


@per_config
def _node_set_lists(config: Config) -> dict[str, set[str]]:
    return {name: set(hosts(statement, "Nodes")) for name, statement in config.node_sets().items()}


class Partitions:
    """Which partitions take a node, and the smallest edit that makes another take it."""

    def __init__(self, config: Config) -> None:
        self._sets = config.node_sets()
        self._entries = config.partitions()
        self._listed = _partition_lists(config)
        self._set_nodes = _node_set_lists(config)

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def of(self, node: str, features: Collection[str]) -> list[str]:
        ways_in = {node, "ALL", "all", "All"} | {
            name
            for name, statement in self._sets.items()
            if node in self._set_nodes[name] or statement.get("Feature") in features
        }
        return [name for name, listed in self._listed.items() if not listed.isdisjoint(ways_in)]

    def node_sets(self, features: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
        """The members of each NodeSet, among nodes with these features."""
        return {
            name: [
                node
                for node, own in features.items()
                if statement.get("Feature") in own or not self._set_nodes[name].isdisjoint((node, "ALL"))
            ]
            for name, statement in self._sets.items()
        }

    def check(self, wanted: Iterable[str]) -> None:
        unknown = [name for name in wanted if name not in self._entries]
        if unknown:
            remedy = f"Choose from: {some(self.names, 30)}." if self.names else "Add it to slurm.conf first."
            raise FleetError(f"There is no partition {some(unknown)}.", remedy)

    def _sets_of(self, partition: str, wanted: Collection[str]) -> list[Statement]:
        """Its NodeSets that would not also put the node into a partition that nobody asked for."""
        return [
            statement
            for name, statement in self._sets.items()
            if name in self._listed[partition]
            and all(other in wanted for other, listed in self._listed.items() if name in listed)
        ]

    def feature_for(self, partition: str, wanted: Collection[str]) -> str:
        """The feature that lets a node in, if the partition has just one."""
        features = {statement.get("Feature") for statement in self._sets_of(partition, wanted)} - {""}
        features = {name for name in features if not name.startswith(FEATURE_PREFIX)}  # Only hardware earns these.
        return features.pop() if len(features) == 1 else ""

    def list_for(self, partition: str, wanted: Collection[str], writable: Writable) -> Entry | None:
        """The line whose Nodes should grow; None where a feature does it better."""
        own = self._entries[partition]
        sets = [Entry(item, {}) for item in self._sets_of(partition, wanted) if not item.get("Feature")]
        names_nodes = bool(self._listed[partition] - self._sets.keys())
        lines = [*([own] if names_nodes else []), *(sets if len(sets) == 1 else [])]
        found = next((line for line in lines if writable(line.statement.path)), None)
        return found or (None if self.feature_for(partition, wanted) else next(iter(lines), own))


def join_partitions(config: Config, names: Sequence[str], wanted: Sequence[str], writable: Writable) -> Config:
    """For nodes that slurm.conf defines."""
    Partitions(config).check(wanted)
    for partition in wanted:
        partitions, nodes = Partitions(config), config.nodes()
        features = {name: split_features(nodes[name].get("Feature")) for name in names}
        outside = [name for name in names if partition not in partitions.of(name, features[name])]
        line = partitions.list_for(partition, wanted, writable)
        if outside and line:
            config = config.apply(node_lists.extend(line, outside))
            continue
        by_features = defaultdict(list)
        for name in outside:
            by_features[",".join([*features[name], partitions.feature_for(partition, wanted)])].append(name)
        for joined, group in by_features.items():
            config = define(config, group, {"Feature": joined}, writable)
    return config


def split_features(value: str) -> list[str]:
    return [feature for feature in value.split(",") if feature]


def switch_of(config: Config, node: str) -> str:
    return _first_switches(config).get(node, "")


@per_config
def _first_switches(config: Config) -> dict[str, str]:
    return {node: name for name, line in reversed(config.switches().items()) for node in hosts(line, "Nodes")}


def attach(config: Config, names: Sequence[str], switch: str) -> Config:
    """Put the nodes under a leaf switch or a block, unless they are there."""
    if config.root(topology_yaml.KIND):
        alike = defaultdict(list)
        for name in names:
            alike[topology_yaml.place(config, name, switch, name, config.nodes()[name].get("Topology"))].append(name)
        for topology, group in alike.items():
            config = define(config, group, {"Topology": topology}, lambda _path: True)
        return config
    switches = config.switches()
    if switch not in switches:
        known = f"Choose from {some(switches, 30)}, or add it" if switches else "Add it"
        raise FleetError(f"topology.conf has no leaf switch {switch}.", f"{known} to topology.conf first.")
    line = switches[switch]
    there = set(hosts(line, "Nodes"))
    missing = [name for name in names if name not in there]
    if elsewhere := [name for name in missing if switch_of(config, name)]:
        raise FleetError(
            f"{some(elsewhere)} is under another switch.", "Move it in topology.conf, or name that switch."
        )
    return config.apply(node_lists.extend(Entry(line, {}), missing) if missing else [])
