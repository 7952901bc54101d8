"""Turns a candidate's hardware and the operator's wishes into lines of Slurm's configuration."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._accelerators.names import is_model, short_name
from ...module_utils._capabilities.offer import as_features
from ...module_utils._errors import FleetError
from ...module_utils._slurm import holds
from ...module_utils._slurm.model import SUSPEND_OPENS, gpus_by_type, release
from ...module_utils._text import some
from .._slurm_conf import add, gres, syntax, topology_yaml
from .._slurm_conf.config import Config
from . import returning
from .state import State

# A new kernel can leave a little less memory, and Slurm drains a node that has less than is configured.
_MEMORY_PERCENT = 98
_ANY_AMOUNT = 1 << 40


@dataclass(frozen=True)
class NodeDefinition:
    """Equal for nodes that can share their lines."""

    dynamic: bool
    attributes: tuple[tuple[str, str], ...]
    partitions: tuple[str, ...]
    # None if topology.conf is not what gives it a place.
    switch: str | None
    gpu_files: str


def define(
    name: str, candidate: Mapping[str, Any], state: State, config: Config, writable: add.Writable
) -> NodeDefinition:
    wishes, facts = candidate["settings"], candidate["facts"]
    former = returning.as_model(name, candidate, state, config)
    like = former or _model_member(wishes["slurm_like"], state)
    if former:
        wishes = {**wishes, **{f"slurm_{key}": wishes[f"slurm_{key}"] or former[key] for key in ("switch", "gpu_type")}}
        candidate = {**candidate, "settings": wishes}
    dynamic = state.nodes[name]["dynamic"] if name in state.nodes else state.is_dynamic(like)
    features = words(wishes["slurm_features"]) or as_features((), like.get("features", ()))
    attributes = {
        **facts["hardware"],
        "RealMemory": facts["hardware"]["RealMemory"] * _MEMORY_PERCENT // 100,
        **({"Gres": _gres(name, candidate, state, config)} if candidate["gpus"] else {}),
        **({"Feature": features} if features else {}),
        **({} if dynamic else _whereabouts(name, facts, state)),
    }
    defaults = {} if dynamic else add.inherited(config, writable)
    if like and like["weight"] != defaults.get("weight", "1"):
        attributes["Weight"] = like["weight"]
    if topology := _topology(name, wishes, like, config, dynamic):
        attributes["Topology"] = topology
    if not dynamic:
        attributes.update({"State": "UNKNOWN"} if defaults.get("state", "UNKNOWN").upper() != "UNKNOWN" else {})
        attributes.update({"Gres": ""} if gpus_by_type(defaults.get("gres", "")) and not candidate["gpus"] else {})
    checked = _overridden(syntax.checked(attributes), syntax.checked(wishes["slurm_attributes"]), facts["hardware"])
    if facts.get("tags"):
        key = next((key for key in checked if syntax.canonical(key) == "feature"), "Feature")
        own = checked.get(key, defaults.get("feature", ""))
        checked[key] = ",".join(as_features(facts["tags"], add.split_features(own)))
    definition = NodeDefinition(
        dynamic=dynamic,
        attributes=tuple(checked.items()),
        partitions=tuple(words(wishes["slurm_partitions"]) or like.get("groups") or words(state.settings.get("group"))),
        switch=None if _placed_by_attribute(checked, config) else _switch(wishes, like, config),
        gpu_files=gres.device_files(gpu["minor"] for gpu in candidate["gpus"] if gpu["minor"] is not None),
    )
    if holds.suspend_opens(state.cluster["spared_by_suspend"], name, definition.partitions):
        raise FleetError(**SUSPEND_OPENS)
    return _with_partition_features(name, definition, config) if dynamic else definition


def obstacles(name: str, wishes: Mapping[str, Any], state: State, config: Config) -> Iterator[FleetError]:
    """All that these wishes leave open or get wrong, whatever the machine turns out to be."""
    unknown = {"hostname": name, "address": name, "hardware": {"CPUs": _ANY_AMOUNT, "RealMemory": _ANY_AMOUNT}}
    # Each half is tried alone, with the other's answer given, so that one obstacle does not hide another.
    partitions = {**wishes, "slurm_attributes": {**wishes["slurm_attributes"], "Topology": "given"}}
    for attempt in (
        lambda: _try_writing(name, {"facts": unknown, "gpus": [], "settings": partitions}, state, config),
        lambda: _try_topology(name, wishes, state, config),
    ):
        try:
            attempt()
        except FleetError as error:
            yield error


def _try_writing(name: str, candidate: Mapping[str, Any], state: State, config: Config) -> None:
    write(config, [name], define(name, candidate, state, config, lambda _path: True), state, lambda _path: True)


def _try_topology(name: str, wishes: Mapping[str, Any], state: State, config: Config) -> None:
    like = _model_member(wishes["slurm_like"], state)
    by_attribute = _topology(name, wishes, like, config, state.is_dynamic(like))
    if not (by_attribute or _placed_by_attribute(wishes["slurm_attributes"], config)):
        _attach(config, [name], _switch(wishes, like, config), state.is_dynamic(like), state)


def _placed_by_attribute(attributes: Iterable[str], config: Config) -> bool:
    return bool(config.root(topology_yaml.KIND)) or "topology" in map(syntax.canonical, attributes)


def _topology(name: str, wishes: Mapping[str, Any], like: Mapping[str, Any], config: Config, dynamic: bool) -> str:
    if "topology" in map(syntax.canonical, wishes["slurm_attributes"]):
        return ""  # The operator's own value replaces this.
    switch, copied = wishes["slurm_switch"] or "", like.get("topology", "")
    if config.root(topology_yaml.KIND):
        return topology_yaml.place(config, name, switch, like.get("name", ""), copied, dynamic)
    return "" if switch else str(copied)


def _switch(wishes: Mapping[str, Any], like: Mapping[str, Any], config: Config) -> str:
    return wishes["slurm_switch"] or (add.switch_of(config, like["name"]) if like else "")


def words(value: object) -> list[str]:
    return re.findall(r"[^\s,]+", ",".join(map(str, value)) if isinstance(value, list) else str(value or ""))


def _model_member(name: str | None, state: State) -> Mapping[str, Any]:
    if name and name not in state.nodes:
        raise FleetError(f"fleet_slurm_like names {name}, which is not a member.", f"Choose from {some(state.nodes)}.")
    return state.nodes[name] if name else {}


def _whereabouts(name: str, facts: Mapping[str, Any], state: State) -> dict[str, str]:
    resolves = facts["address"] in state.addresses.get(name, ())
    hostname = {} if facts["hostname"] == name else {"NodeHostname": facts["hostname"]}
    return hostname if resolves and not hostname else {**hostname, "NodeAddr": facts["address"]}


def _overridden(ours: dict[str, str], theirs: dict[str, str], hardware: Mapping[str, int]) -> dict[str, str]:
    spelling = {syntax.canonical(key): key for key in ours}
    if "state" in map(syntax.canonical, theirs):
        raise FleetError("fleet_slurm_attributes sets State, which could open the node early.", "Leave it out.")
    merged = {**ours, **{spelling.get(syntax.canonical(key), key): value for key, value in theirs.items()}}
    for key in ("CPUs", "RealMemory"):
        if not merged[key].isdigit() or int(merged[key]) > hardware[key]:
            raise FleetError(
                f"fleet_slurm_attributes sets {key}={merged[key]}, and the node has {hardware[key]}.",
                "Give a whole number up to that, or Slurm drains the node.",
            )
    return merged


def _gres(name: str, candidate: Mapping[str, Any], state: State, config: Config) -> str:
    gpus, wishes = candidate["gpus"], candidate["settings"]
    if "gpu" not in state.cluster["gres_types"]:
        raise FleetError("slurm.conf has no GresTypes=gpu.", "Add that and restart Slurm, then run again.")
    if "gres" in map(syntax.canonical, wishes["slurm_attributes"]):
        return ""  # The operator's own value replaces this.
    if any(gpu["mig_enabled"] for gpu in gpus) or len({gpu["name"] for gpu in gpus}) > 1:
        raise FleetError("It has MIG or mixed GPUs.", "Give its Gres in fleet_slurm_attributes, and use AutoDetect.")
    model = gpus[0]["name"]
    lines = [line for line in gres.gpu_lines_for(config, name) if line.pair("Name")]
    listed = gres.count_gpus(lines)
    if lines and listed != len(gpus):
        raise FleetError(f"{lines[0].place} gives it {listed} GPUs, and it has {len(gpus)}.", gres.LIMIT_IT)
    gpu_type = wishes["slurm_gpu_type"] or (lines[0].get("Type") if lines else _gpu_type(model, state))
    if lines and gpu_type and not (wishes["slurm_gpu_type"] or is_model(gpu_type, model)):
        raise FleetError(
            f"{lines[0].place} would call its {model} GPUs {gpu_type}.",
            f"Limit that line with NodeName=, or agree with fleet_slurm_gpu_type={gpu_type}.",
        )
    return ":".join(filter(None, ["gpu", gpu_type, str(len(gpus))]))


def _gpu_type(model: str, state: State) -> str:
    """The cluster's own name for the model, so that jobs which ask for that type reach the new node."""
    in_use = {node["gpu_type"] for node in state.nodes.values() if node["gpus"]}
    matching = [gpu_type for gpu_type in in_use if gpu_type and is_model(gpu_type, model)]
    return max(sorted(matching), key=len, default="" if in_use == {""} else short_name(model))


def _with_partition_features(name: str, definition: NodeDefinition, config: Config) -> NodeDefinition:
    """A partition takes a dynamic node only through Nodes=ALL or a NodeSet's feature."""
    partitions, attributes = add.Partitions(config), dict(definition.attributes)
    features = add.split_features(attributes.get("Feature", ""))
    wanted = definition.partitions or _only_partition(partitions, name, features)
    partitions.check(wanted)
    for partition in wanted:
        if partition in partitions.of(name, features):
            continue
        feature = partitions.feature_for(partition, wanted)
        if not feature:
            raise FleetError(
                f"Partition {partition} has no single way in for a dynamic node.",
                "Give the feature of one of its NodeSets in fleet_slurm_features, or give it Nodes=ALL.",
            )
        features.append(feature)
        attributes["Feature"] = ",".join(features)
    return replace(definition, attributes=tuple(attributes.items()))


def _only_partition(partitions: add.Partitions, name: str, features: Sequence[str]) -> Sequence[str]:
    if partitions.of(name, features):
        return ()
    if len(partitions.names) != 1:
        raise FleetError(
            "No partition would take it.",
            f"Set fleet_slurm_partitions (from {some(partitions.names, 30)}), or name a member in fleet_slurm_like.",
        )
    return partitions.names


def write(config: Config, names: list[str], definition: NodeDefinition, state: State, writable: add.Writable) -> Config:
    attributes = dict(definition.attributes)
    if not definition.dynamic:
        config = add.define(config, names, attributes, writable)
        features = add.split_features(config.nodes()[names[0]].get("Feature"))
        wanted = definition.partitions or _only_partition(add.Partitions(config), names[0], features)
        config = add.join_partitions(config, names, wanted, writable)
    config = gres.describe_gpus(config, names, attributes.get("Gres", ""), definition.gpu_files, writable)
    return config if definition.switch is None else _attach(config, names, definition.switch, definition.dynamic, state)


def _attach(config: Config, names: list[str], switch: str, dynamic: bool, state: State) -> Config:
    switch = switch or _only_switch(config, names, state)
    if switch and dynamic and release(state.cluster["version"]) < (24, 11):
        raise FleetError(
            f"Slurm {state.cluster['version']} cannot put a dynamic node under a switch.",
            "Leave the switch out, or set fleet_slurm_node_kind=static.",
        )
    return add.attach(config, names, switch) if switch else config


def _only_switch(config: Config, names: Sequence[str], state: State) -> str:
    """With a topology in use, a node under no switch cannot share a job with the others."""
    switches = config.switches()
    in_use = state.cluster["topology"] in ("topology/tree", "topology/block")
    if not in_use or all(add.switch_of(config, name) for name in names):
        return ""
    if len(switches) != 1:
        raise FleetError(
            "The cluster has a topology, and the node has no switch.",
            f"Set fleet_slurm_switch (from {some(switches, 30)}), or name a member in fleet_slurm_like.",
        )
    return next(iter(switches))
