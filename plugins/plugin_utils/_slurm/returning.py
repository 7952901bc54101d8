"""What a node is to Slurm beyond its hardware, and how it gets that back when it joins again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._accelerators.names import is_model
from ...module_utils._capabilities.offer import as_features
from ...module_utils._errors import FleetError
from .. import _hostlist
from .._engine.inventory import is_address
from .._history.hardware import model_of, still_true
from .._slurm_conf import add, syntax, topology_yaml
from .._slurm_conf.config import Config, hosts
from .state import State


def traits(name: str, state: State, config: Config) -> dict[str, Any]:
    """None of a cloud's node, whose name the next instance gets."""
    node = state.nodes[name]
    if "CLOUD" in node["state"].split("+"):
        return {}
    places = topology_yaml.topologies(config) if config.root(topology_yaml.KIND) else []
    listed = ",".join(f"{one.name}:{one.unit_of[name]}" for one in places if name in one.unit_of)
    switch = (node["topology"] or listed) if places else add.switch_of(config, name)
    return {
        **{key: node[key] for key in ("groups", "weight", "dynamic", "gpu_type")},
        "features": as_features((), node["features"]),
        "model": model_of(node),
        "switch": switch,
        "above": [] if places else _above(config, switch),
        "topology": "" if switch else node["topology"],
    }


def _above(config: Config, switch: str) -> list[str]:
    lines = config.statements("topology", "switchname")
    parents = {child: line.name for line in reversed(lines) for child in hosts(line, "Switches")}
    found: list[str] = []
    while (switch := parents.pop(switch, "")) != "":
        found.append(switch)
    return found


def as_model(name: str, candidate: Mapping[str, Any], state: State, config: Config) -> dict[str, Any]:
    """Its former self, in the place of fleet_slurm_like: less what the operator gives, and what no longer holds."""
    wishes, was = candidate["settings"], candidate["facts"].get("traits")
    if not was or wishes["slurm_like"]:
        return {}
    model, gpus, group = was.get("model", ""), candidate["gpus"], state.settings.get("group")
    groups = [one for one in still_true(was.get("groups", ()), model, gpus) if one in config.partitions()]
    features = still_true(was.get("features", ()), model, gpus)
    if wishes["slurm_partitions"] or (group and group not in groups):
        # A NodeSet's feature would lead it back into a partition that is not wanted now.
        wanted, partitions = ",".join(wishes["slurm_partitions"] or [str(group)]).split(","), add.Partitions(config)
        allowed = {*map(str.strip, wanted), *partitions.of(name, ())}
        groups, features = [], [one for one in features if allowed.issuperset(partitions.of(name, [one]))]
    is_same = model and any(is_model(model, gpu["name"] or "") for gpu in gpus or ())
    return {
        "name": "",
        "groups": groups,
        "features": [] if wishes["slurm_features"] else features,
        "weight": was.get("weight") or "1",
        "dynamic": bool(was.get("dynamic")),
        "topology": was.get("topology", ""),
        "gpu_type": was.get("gpu_type", "") if is_same else "",
        "switch": "" if wishes["slurm_switch"] else _switch(name, was, config),
    }


def _switch(name: str, was: Mapping[str, Any], config: Config) -> str:
    switch: str = was.get("switch", "")
    if not config.root(topology_yaml.KIND):
        return switch if switch in config.switches() or config.statements("topology", "switchname") else ""
    try:
        topology_yaml.place(config, name, switch)
    except FleetError:
        return ""
    return switch


def describe(name: str, model: Mapping[str, Any], wishes: Mapping[str, Any]) -> str:
    given = set(map(syntax.canonical, wishes["slurm_attributes"]))
    parts = {
        "partitions": ",".join(model["groups"]),
        "features": ",".join(model["features"]) * ("feature" not in given),
        "weight": model["weight"] * ("weight" not in given),
        "switch": (model["switch"] or model["topology"]) * ("topology" not in given),
    }
    said = "; ".join(f"{key} {value}" for key, value in parts.items() if value)
    return f"restore on {name}: {said or 'nothing'}"


def with_switch(config: Config, names: Sequence[str], switch: str, above: Sequence[str]) -> Config:
    """A removal takes a switch out with its last node, and so on upwards."""
    key, below = "Nodes", _hostlist.fold(names)
    for name in (switch, *above):
        lines = config.statements("topology", "switchname")
        if not lines or config.root(topology_yaml.KIND):
            break
        if line := next((line for line in lines if line.name == name), None):
            joined = ",".join(filter(None, [line.get(key), below]))
            return config if name == switch else config.apply([line.set(key, joined)])
        config = config.apply([lines[-1].lines_after([syntax.render({"SwitchName": name, key: below})])])
        key, below = "Switches", name
    return config


def is_outdated(name: str, facts: Mapping[str, Any], state: State, config: Config) -> bool:
    """Slurm would look for the machine elsewhere, or drain it for having less than its line says."""
    address, entry = state.nodes[name]["address"] or name, config.nodes().get(name)
    known = [address] if is_address(address) else state.addresses.get(name, []) if address == name else None
    amounts = {key: entry.get(key) for key in ("CPUs", "RealMemory") if entry}
    has_less = any(text.isdecimal() and int(text) > facts["hardware"][key] for key, text in amounts.items())
    return has_less or (known is not None and facts["address"] not in known)
