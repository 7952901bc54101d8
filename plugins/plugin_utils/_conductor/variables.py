"""Reads the spark_instance_group role's variables."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from ansible.module_utils.common.validation import check_type_dict

from ...module_utils._conductor import connection, egosh, wanted
from ...module_utils._errors import FleetError
from ...module_utils._options import accepted, validate
from ...module_utils._text import some
from .. import _duration
from .._action import is_set, refuse_cut
from .._engine.inventory import Inventory

PREFIX = "spark_instance_group_"
_CONTROLLER = f"{PREFIX}controller"
SHARED = ("fleet_platform", "fleet_controller", "fleet_conductor_top", "conductor_username", "conductor_password")
_LONGEST_TEXT = 1 << 20
_SEE_DOCS = "See docs/conductor.md for the options and what they take."
_CONNECTION = {**connection.ARGUMENT_SPEC, **egosh.ARGUMENT_SPEC}
NAMES = [PREFIX + name for name in (*_CONNECTION, *wanted.ARGUMENT_SPEC, "groups", "controller", "cluster_admin")]


@dataclass
class Settings:
    # The options of the connection and of egosh.
    connection: dict[str, Any]
    cluster_admin: str
    groups: list[wanted.Wanted]


class Layers:
    """The play's own variables come first, then the management host's, then those of the host that names it."""

    def __init__(self, task_vars: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
        self._task_vars = task_vars
        self._hostvars = task_vars["hostvars"]
        own = self._hostvars[task_vars["inventory_hostname"]]
        ours = {name: template(task_vars[name]) for name in (*NAMES, *SHARED) if name in task_vars}
        self._play = {name: value for name, value in ours.items() if name not in own or own[name] != value}
        _refuse_mistakes(task_vars)

    def of(self, *hosts: str) -> list[Mapping[str, Any]]:
        return [self._play, *(self._hostvars[host] for host in hosts)]

    def limit(self) -> list[str] | None:
        return list(self._task_vars["ansible_play_hosts_all"]) if self._task_vars.get("ansible_limit") else None

    def find_controller(self) -> tuple[str, str]:
        """The management host, and a host of the play that names it."""
        named: dict[str, str] = {}
        for host in self._task_vars["ansible_play_hosts_all"]:
            layers = self.of(host)
            is_ours = str(_first(layers, "fleet_platform")).strip().lower() == "conductor"
            if name := _first(layers, _CONTROLLER) or (is_ours and _first(layers, "fleet_controller")):
                named.setdefault(str(name).strip(), host)
        if len(named) > 1:
            raise FleetError(f"One run acts on one cluster, and there are {some(named)}.", "Narrow it with --limit.")
        if not named:
            raise FleetError(
                f"No host{' within --limit' if self.limit() else ''} names a Conductor management host.",
                f"Set fleet_platform=conductor and fleet_controller, or {_CONTROLLER}.",
            )
        ((name, witness),) = named.items()
        if not (controller := Inventory(self._task_vars["groups"]["all"]).host(name)) and name != "localhost":
            raise FleetError(f"The management host {name} is not in the inventory.", "Add it, or correct the name.")
        return controller or name, witness


def _refuse_mistakes(variables: Mapping[str, Any]) -> None:
    refuse_cut(variables)
    known = [name[len(PREFIX) :] for name in NAMES]
    for name in variables:
        if name.startswith(PREFIX) and name[len(PREFIX) :] not in known:
            for close in difflib.get_close_matches(name[len(PREFIX) :], known, n=1, cutoff=0.8):
                raise FleetError(f"{name} is not one of the role's variables.", f"Did you mean {PREFIX}{close}?")


def _first(layers: Sequence[Mapping[str, Any]], name: str) -> Any:
    return next((layer[name] for layer in layers if name in layer and is_set(layer[name])), None)


def read(layers: Sequence[Mapping[str, Any]]) -> Settings:
    given = {name[len(PREFIX) :]: value for name in NAMES if (value := _first(layers, name)) is not None}
    given.setdefault("ego_top", _first(layers, "fleet_conductor_top") or egosh.TOP)
    for option in ("username", "password"):
        given.setdefault(option, _first(layers, f"conductor_{option}") or "")
    common = _tidy({key: value for key, value in given.items() if key in wanted.ARGUMENT_SPEC})
    entries = [_tidy(entry) for entry in _entries(given.get("groups", []))]
    if name := common.get("name"):
        # The named group alone. As this is how one group is stopped or deleted, a state given with it wins.
        own = next((entry for entry in entries if entry.get("name") == name), {})
        entries = [{**own, "state": common.get("state", own.get("state", "present"))}]
    if not entries:
        raise FleetError("No instance group is named.", f"Set {PREFIX}name, or list them in {PREFIX}groups.")
    groups = [_group(common, entry) for entry in entries]
    _refuse_twice("name", [group.name for group in groups])
    _refuse_twice("deploy_home", [group.parameters.get("deploy_home") for group in groups if group.state != "absent"])
    linked = _validated(_CONNECTION, {key: value for key, value in given.items() if key in _CONNECTION})
    return Settings(linked, str(given.get("cluster_admin", "egoadmin")).strip(), groups)


def _entries(given: Any) -> list[Mapping[str, Any]]:
    entries = _parsed(given, f"{PREFIX}groups") if isinstance(given, str) else given
    if not isinstance(entries, list) or not all(isinstance(entry, Mapping) for entry in entries):
        raise FleetError(f"{PREFIX}groups is not a list of dictionaries.", "Give one for each group, with its name.")
    return entries


def _parsed(text: str, option: str) -> Any:
    """YAML or JSON, with every value left as text."""
    try:
        if len(text) > _LONGEST_TEXT or any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise FleetError(f"{option} is longer than 1 MiB, or has YAML aliases.", "Put it in the inventory.")
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        # The error's own text quotes the line, which may hold a secret.
        raise FleetError(f"{option} is not YAML or JSON: {getattr(error, 'problem', 'too deep')}.", "Fix it.") from None


def _tidy(options: Mapping[str, Any]) -> dict[str, Any]:
    tidied = {}
    for key, value in options.items():
        option = wanted.ARGUMENT_SPEC.get(key, {})
        if not is_set(value):
            continue
        if key == "timeout":
            value = _duration.seconds(value, key)
        elif option.get("type") == "dict":
            value = _dictionary(value, key)
        elif "choices" in option:
            value = str(value).strip().lower()
        elif isinstance(value, str):
            value = _parsed(value, key) if key == "consumers" and value.strip().startswith("[") else value.strip()
        tidied[key] = value
    return tidied


def _dictionary(value: Any, option: str) -> dict[str, Any]:
    parsed = _parsed(value, option) if isinstance(value, str) else value
    try:
        return dict(parsed if isinstance(parsed, Mapping) else check_type_dict(" ".join(str(parsed).split())))
    except (TypeError, ValueError):
        raise FleetError(f"{option} is not a dictionary.", "Give YAML, JSON, or text such as a=1,b=2.") from None


def _group(common: Mapping[str, Any], entry: Mapping[str, Any]) -> wanted.Wanted:
    merged = {**common, **entry}
    for key in common.keys() & entry.keys():
        if wanted.ARGUMENT_SPEC[key]["type"] == "dict":
            merged[key] = {**common[key], **entry[key]}
    try:
        return wanted.Wanted(_validated(wanted.ARGUMENT_SPEC, merged))
    except FleetError as error:
        raise FleetError(f"{merged.get('name', 'A group')}: {error.cause}", error.remedy) from None


def _validated(spec: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    result = validate(spec, dict(given), _SEE_DOCS)
    if result.unsupported_parameters:
        raise FleetError(f"There is no option {some(sorted(result.unsupported_parameters))}.", _SEE_DOCS)
    return accepted(result, _SEE_DOCS)


def _refuse_twice(option: str, values: Sequence[str | None]) -> None:
    if twice := sorted({value for value in values if value and values.count(value) > 1}):
        raise FleetError(f"Two groups have the {option} {some(twice)}.", "Give each its own.")
