"""What Slurm would make of a machine that is powered off, and so cannot be asked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._capabilities.offer import as_features, in_features
from ...module_utils._fleet.demand import Shape
from ...module_utils._slurm import gres
from ...module_utils._slurm.shapes import FEATURE, PARTITION, labels
from .._slurm_conf import syntax
from .node_definition import words


def expected(settings: Mapping[str, Any], like: Shape, group: str, members: Mapping[str, Shape]) -> Shape:
    """The shape that it would have once added. Its own settings override `like`."""
    attributes = {syntax.canonical(key): value for key, value in (settings.get("slurm_attributes") or {}).items()}
    model = members.get(settings.get("slurm_like") or "", like)
    partitions = words(settings.get("slurm_partitions")) or groups_of(model) or [group]
    features = words(settings.get("slurm_features")) or _named(model, FEATURE)
    if "feature" in attributes:
        features = words(attributes["feature"])
    # Our own features come from the hardware, and are not copied from a member.
    features = as_features(in_features(_named(like, FEATURE)), features)
    return Shape(_resources(settings, attributes, like.resources or model.resources), labels(partitions, features))


def groups_of(shape: Shape) -> list[str]:
    return _named(shape, PARTITION)


def _named(shape: Shape, prefix: str) -> list[str]:
    return [label.removeprefix(prefix) for label in shape.labels if label.startswith(prefix)]


def _resources(settings: Mapping[str, Any], attributes: Mapping[str, Any], like: Mapping[str, int]) -> dict[str, int]:
    resources = {name: like[name] for name in ("cpu", "memory") if name in like}
    if cpus := _amount(attributes, "cpus"):
        resources["cpu"] = cpus * 1000
    if memory := _amount(attributes, "realmemory"):
        resources["memory"] = memory - _amount(attributes, "memspeclimit")
    if "gres" in attributes:
        return {**resources, **gres.counts(",".join(words(attributes["gres"])))}
    others = {name: amount for name, amount in like.items() if name.partition(":")[0] != "gpu"}
    return {**others, **resources, **_gpus(settings, like)}


def _amount(attributes: Mapping[str, Any], key: str) -> int:
    """Adding the node reports a value that is no number."""
    text = str(attributes.get(key, ""))
    return int(text) if text.isdecimal() else 0


def _gpus(settings: Mapping[str, Any], like: Mapping[str, int]) -> dict[str, int]:
    usual = like.get("gpu", 0)
    count = usual if settings.get("expected_gpus") is None else int(settings["expected_gpus"])
    types = {name: amount for name, amount in like.items() if name.startswith("gpu:")}
    if settings.get("slurm_gpu_type"):
        types = {f"gpu:{settings['slurm_gpu_type']}": count}
    elif count != usual:
        types = dict.fromkeys(types, count) if len(types) == 1 else {}
    return {"gpu": count, **types} if count else {}
