"""Reads the operator's `gpu_autoscaling_*` variables, and the `fleet_*` ones that say how to reach Kubernetes."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._autoscaling import hpa_spec, schedules
from ...module_utils._autoscaling.survey import LABEL_PAIRS
from ...module_utils._autoscaling.workload import Workload
from ...module_utils._errors import FleetError
from ...module_utils._options import accepted
from .. import _duration
from .._action import is_set, refuse_cut
from .._engine.variables import CLUSTER, COLLECTION, spec
from .._lines import Frame
from .._yaml.tree import parse
from .presets import PRESETS
from .rule import LABEL, Rule

PREFIX = "gpu_autoscaling_"
ACCESS = (
    *("fleet_controller", "fleet_kubeconfig", "fleet_kubernetes_context", "fleet_kubernetes_server"),
    *("fleet_kubernetes_become", "fleet_platform", "fleet_kubespray_dir"),
)
_NESTED = {f"{PREFIX}behavior": hpa_spec.BEHAVIOR, f"{PREFIX}schedules": schedules.OPTIONS}
_SEE = "See docs/autoscaling.md for what it takes."


@lru_cache
def _spec() -> dict[str, Any]:
    declared = yaml.safe_load((COLLECTION / "roles/gpu_autoscaling/meta/argument_specs.yml").read_text())
    own, shared = declared["argument_specs"]["main"]["options"], spec("kubernetes", CLUSTER)
    nested = {name: {**own[name], "options": options} for name, options in _NESTED.items()}
    return {**own, **nested, **{name: shared.get(name, {"type": "str"}) for name in ACCESS}}


def names() -> list[str]:
    return list(_spec())


def gather(
    play_vars: Mapping[str, Any], hostvars: Mapping[str, Mapping[str, Any]], hosts: Sequence[str]
) -> dict[str, Any]:
    """The variables that are set: the play's, then the controller's, then those that the hosts agree on."""
    known = names()

    def set_in(layer: Mapping[str, Any]) -> dict[str, Any]:
        return {name: layer[name] for name in known if name in layer and is_set(layer[name])}

    on_top, controllers = set_in(play_vars), {}
    views: dict[str, dict[str, Any]] = {}
    for host in hosts:
        own = set_in(hostvars[host])
        controller = str({**own, **on_top}.get("fleet_controller", "localhost")).strip()
        if controller not in controllers:
            if controller not in hostvars:
                raise FleetError(f"The inventory has no host {controller}.", "Correct fleet_controller.")
            controllers[controller] = set_in(hostvars[controller])
        # localhost inherits from the group `all`, which must not outrank a cluster's own group.
        layers = (controllers[controller], own) if controller == "localhost" else (own, controllers[controller])
        views[host] = {**layers[0], **layers[1], **on_top}
    for needed in ({f"{PREFIX}workload"}, set(ACCESS)):
        views = {host: view for host, view in views.items() if needed & view.keys()} or views
    (first, chosen), *others = views.items()
    for host, view in others:
        for name in (name for name in known if view.get(name) != chosen.get(name)):
            raise FleetError(
                f"{first} and {host} differ in {name}, and a run scales one workload on one cluster.",
                "Choose one of them with --limit.",
            )
    return chosen


def refuse_mistakes(given: Mapping[str, Any]) -> None:
    refuse_cut(given)
    known = [name[len(PREFIX) :] for name in _spec() if name.startswith(PREFIX)]
    for name in (name[len(PREFIX) :] for name in given if name.startswith(PREFIX)):
        close = [other for other in known if other.startswith(f"{name}_")]
        close += difflib.get_close_matches(name, known, n=1, cutoff=0.8)
        if close and name not in known:
            raise FleetError(f"{PREFIX}{name} is not one of our variables.", f"Did you mean {PREFIX}{close[0]}?")


def read(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Checked and converted, under their names less the prefix."""
    spec = _spec()
    given = {name: _prepared(name, value, spec[name]) for name, value in variables.items() if is_set(value)}
    checked = accepted(ArgumentSpecValidator(spec).validate(given), _SEE)
    found = {re.sub(f"^({PREFIX}|fleet_)", "", name): value for name, value in checked.items()}
    present = found["state"] == "present"
    if missing := [name for name in ("workload", *("target", "max_replicas") * present) if found[name] is None]:
        raise FleetError(f"Not set: {', '.join(PREFIX + name for name in missing)}.", _SEE)
    workload = Workload.named(found)
    found["name"] = found["name"] or workload.name
    for name in ("timeout", "window"):
        found[name] = _duration.seconds(found[name], PREFIX + name)
        if not found[name]:
            raise FleetError(f"{PREFIX}{name} is 0.", "Give a time such as 2m.")
    if found["kubernetes_become"] is None:
        # As in the workflows: only root can read a control plane node's admin.conf.
        by_kubeadm = (found["platform"] or "").lower() == "kubernetes" and not found["kubespray_dir"]
        found["kubernetes_become"] = by_kubeadm and found["controller"] != "localhost"
    if present:
        found.update(_custom_metric(found) if found["rule"] else _preset_metric(found))
        hpa_spec.wanted(workload, found)
        schedules.spec(found["name"], found["schedules"] or [])
    # The validator fills the gaps with nulls, which a module would refuse.
    return {**found, "behavior": _without_blanks(found["behavior"])}


def _prepared(name: str, value: Any, option: Mapping[str, Any]) -> Any:
    if name in _NESTED:
        try:
            value = parse(Frame.around(value).body).value if isinstance(value, str) else value
        except FleetError as error:
            raise FleetError(f"{name} cannot be read. {error.cause}", error.remedy) from None
        return _without_blanks(json.loads(json.dumps(value, default=str)))
    if isinstance(value, str) and option["type"] != "raw":
        return value.strip().lower() if "choices" in option else value.strip()
    return value


def _without_blanks(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_blanks(item) for key, item in value.items() if is_set(item)}
    return [_without_blanks(item) for item in value] if isinstance(value, list) else value


def _amount(target: str) -> str:
    """`70 %` and `20 GiB`, as Kubernetes spells them."""
    return re.sub(r"\s*%$|\s+(?=[A-Za-z]+$)|(?<=[kMGTi])B$", "", target)


def _custom_metric(found: Mapping[str, Any]) -> dict[str, Any]:
    rule = Rule.given(found["rule"])
    rule.check_for_pods()
    for name in ("aggregation", "pod_label", "namespace_label"):
        if found[name]:
            raise FleetError(f"{PREFIX}{name} is for a preset, and there is a rule.", "Unset one of the two.")
    metric = metric_of(rule, found["metric"], f"{PREFIX}metric")
    return {"rule": dict(rule.fields), "metric": metric, "target": _amount(found["target"])}


def metric_of(rule: Rule, given: str | None, option: str) -> str:
    exposed = rule.metrics
    if given and exposed and given not in exposed:
        raise FleetError(
            f"The rule gives {', '.join(exposed)}, and {option} is {given}.", f"Correct or unset {option}."
        )
    if not given and len(exposed) != 1:
        raise FleetError("The rule does not give exactly one metric that we can name.", f"Name it in {option}.")
    return hpa_spec.checked_metric(given or exposed[0])


def _preset_metric(found: Mapping[str, Any]) -> dict[str, Any]:
    name = re.sub(r"^gpu_", "", re.sub(r"[- ]", "_", (found["metric"] or "utilization").lower()))
    name = name.replace("utilisation", "utilization")
    if name not in PRESETS:
        raise FleetError(
            f"{PREFIX}metric is {found['metric']!r}.", f"Choose from {', '.join(PRESETS)}, or give {PREFIX}rule."
        )
    preset, target = PRESETS[name], _amount(found["target"])
    aggregation = found["aggregation"] or preset.aggregations[0]
    if aggregation not in preset.aggregations:
        raise FleetError(
            "Percentages do not add up: four GPUs at 25 percent would read 100.", "Aggregate with avg or max."
        )
    number = float(target) if re.fullmatch(r"\d+(\.\d+)?", target) else 0
    if preset.percent and not 1 <= number <= 100:
        raise FleetError(f"{PREFIX}target is {found['target']!r}.", "Give a percentage from 1 to 100, such as 70.")
    if not preset.percent and not (target.endswith(("Mi", "Gi", "Ti", "M", "G", "T")) or number >= 2**20):
        raise FleetError(f"{PREFIX}target is {found['target']!r}.", "Give an amount with its unit, such as 20Gi.")
    pod, namespace = found["pod_label"], found["namespace_label"] or LABEL_PAIRS.get(found["pod_label"])
    if (pod or namespace) and (pod == namespace or not all(LABEL.fullmatch(label or "") for label in (pod, namespace))):
        raise FleetError(
            f"{PREFIX}pod_label and {PREFIX}namespace_label are not two label names.",
            "Set both, such as to exported_pod and exported_namespace.",
        )
    return {"metric": name, "target": target, "aggregation": aggregation, "namespace_label": namespace}
