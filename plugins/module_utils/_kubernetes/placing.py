"""Which nodes a pod may go to, as the terms of its work."""

from __future__ import annotations

import json
from typing import Any, Mapping

from . import matching
from .matching import Object
from .nodes import HOSTNAME
from .pods import Pod

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_NAME = "metadata.name"


def terms_of(spec: Object, names: Mapping[str, str]) -> list[dict[str, Any]]:
    """Its node selector and required affinity in one. `names` has the nodes by their hostname labels."""
    selected = [_one_of(key, value) for key, value in sorted(spec.get("nodeSelector", {}).items())]
    required = spec.get("affinity", {}).get("nodeAffinity", {}).get(_REQUIRED)
    if not required:
        return [_term(selected, [], names)] if selected else []
    # An empty term fits no node, whatever the selector says.
    return [
        _term([*selected, *term.get("matchExpressions", ())], term.get("matchFields", []), names)
        for term in required["nodeSelectorTerms"]
        if any(term.values())
    ] or [{}]


def _term(expressions: list[Any], fields: list[Any], names: Mapping[str, str]) -> dict[str, Any]:
    by_name = [
        {**one, "key": _NAME, "values": [names.get(value, value) for value in one.get("values", ())]}
        for one in expressions
        if one["key"] == HOSTNAME
    ]
    term = {"matchExpressions": [one for one in expressions if one["key"] != HOSTNAME], "matchFields": fields + by_name}
    return {key: value for key, value in term.items() if value}


def _one_of(key: str, value: str) -> dict[str, Any]:
    return {"key": key, "operator": "In", "values": [value]}


def unless_otherwise(terms: list[dict[str, Any]], key: str, value: str) -> list[dict[str, Any]]:
    """Also keep it off the nodes that give this label another value."""
    either = (_one_of(key, value), {"key": key, "operator": "DoesNotExist"})
    return [term for one in either for term in _narrowed(terms, "matchExpressions", one)]


def avoiding(terms: list[dict[str, Any]], nodes: list[str]) -> list[dict[str, Any]]:
    return _narrowed(terms, "matchFields", {"key": _NAME, "operator": "NotIn", "values": nodes}) if nodes else terms


def _narrowed(terms: list[dict[str, Any]], part: str, requirement: Object) -> list[dict[str, Any]]:
    if not terms:
        return [{part: [requirement]}]
    return [term and {**term, part: [*term.get(part, ()), requirement]} for term in terms]


def sole_uses(pod: Pod) -> list[str]:
    """What it has a node to itself for: its host ports, and the rules by which it shuns its own copies."""
    containers = (*pod.spec["containers"], *pod.spec.get("initContainers", ()))
    ports = (port for container in containers for port in container.get("ports", ()) if port.get("hostPort"))
    rules = pod.spec.get("affinity", {}).get("podAntiAffinity", {}).get(_REQUIRED, ())
    return [
        *(f"{port['hostPort']}/{port.get('protocol', 'TCP')}" for port in ports),
        *(json.dumps([pod.metadata["namespace"], rule], sort_keys=True) for rule in rules if _shuns_itself(pod, rule)),
    ]


def _shuns_itself(pod: Pod, rule: Object) -> bool:
    namespace = pod.metadata["namespace"]
    is_here = "namespaceSelector" in rule or namespace in (rule.get("namespaces") or [namespace])
    is_selected = "labelSelector" in rule and matching.selects(rule["labelSelector"], pod.metadata.get("labels", {}))
    return rule["topologyKey"] == HOSTNAME and is_here and is_selected
