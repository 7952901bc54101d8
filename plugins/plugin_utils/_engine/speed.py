"""Turns what jobs have measured into the checks `gpu_speed` and `link_speed`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from ...module_utils._preflight.findings import Finding, combine, failed, passed, skipped, warned
from ...module_utils._speed import measurement
from ...module_utils._speed.limits import Limits, percent
from ...module_utils._speed.measurement import METRICS, Measurement
from ..platform import Proof
from . import gate
from .run import NodeRun, Run

# Figures compare only if these agree: the metric, the model and, for a link's, the machine and the wiring.
Kind = tuple[str, ...]
Typical = dict[Kind, float]

_REMEDY = "Check its clocks, cooling, power limit and seating. If it is built so, regrade gpu_speed."
_NOT_OURS_ALONE = ("shared", "sliced", "busy")
_NO_FAULT = "That need not be the node's fault. benchmark_nodes tries again."


def after_smoke_job(run: Run, nodes: list[NodeRun], proof: Proof) -> dict[str, dict[str, str]]:
    """Return why nodes stay closed."""
    take(run, nodes, proof)
    if run.settings["smoke_command"] == run.settings["measuring_command"]:
        passing = (node for node in nodes if node.gpu_count() and node.name not in proof.failures)
        for node in (node for node in passing if "speed" not in node.profile):
            gate.add_check(node, warned("The measuring gave no result", _NO_FAULT).as_check("gpu_speed"))
    return {node.name: found for node in nodes if (found := gate.objection(node))}


def take(run: Run, nodes: list[NodeRun], proof: Proof) -> None:
    limits, fresh = Limits(**run.settings["speed_limits"]), proof.speeds or {}
    measured = ((name, node.profile["speed"]) for name, node in run.nodes.items() if "speed" in node.profile)
    earlier = dict(islice(measured, measurement.MOST_REFERENCES))
    others = {
        "the members": _typical(proof.known_speeds.values(), limits),
        "the nodes of this run": _typical({**earlier, **fresh}.values(), limits, least=2),
    }
    baselines: dict[str | None, Typical] = {}
    for node in nodes:
        if node.name in fresh:
            node.profile["speed"], path = fresh[node.name], node.settings["baseline"]
            if path is None or path not in baselines:
                saved = (measurement.checked(profile.get("speed")) for profile in gate.baseline(node))
                baselines[path] = _typical(filter(None, saved), limits)
            twins = _typical([fresh[node.name]], limits, least=2, among_twins=True)
            references = {"its twins": twins, **others, "the baseline": baselines[path]}
            gate.add_check(node, _judge(node, references, limits).as_check("gpu_speed"))
        if link := proof.links.get(node.name):
            _take_link(node, link, limits)


def _figures(speed: Measurement) -> Iterator[tuple[int, Kind, float]]:
    for index, gpu in enumerate(speed["gpus"]):
        for name, metric in METRICS.items():
            if name in gpu and not gpu.keys() & {"unjudged", "fault"}:
                build = (speed["machine"], gpu.get("wiring", ""), str(len(speed["gpus"])))
                # Over PCIe it depends on what lies between two slots.
                slot = [str(index)] * (name == "gpu_to_gpu" and "NVLink" not in gpu.get("wiring", ""))
                yield index, (name, gpu["model"], *build * metric.is_a_links, *slot), gpu[name]


def _typical(speeds: Iterable[Measurement], limits: Limits, least: int = 1, among_twins: bool = False) -> Typical:
    """Each node has one vote, unless its GPUs are compared with each other. A lone vote may be its own."""
    votes: dict[Kind, list[float]] = defaultdict(list)
    for speed in speeds:
        own: dict[Kind, list[float]] = defaultdict(list)
        for _index, kind, value in _figures(speed):
            own[kind].append(value)
        for kind, values in own.items():
            votes[kind] += values if among_twins else [limits.typical(values)]
    return {kind: limits.typical(values) for kind, values in votes.items() if len(values) >= least}


def _judge(node: NodeRun, references: Mapping[str, Typical], limits: Limits) -> Finding:
    speed, used = node.profile["speed"], {}
    found = [finding for index in range(len(speed["gpus"])) for finding in _without_figures(speed, index)]
    node.speeds = []
    for index, kind, value in _figures(speed):
        if known := {label: typical[kind] for label, typical in references.items() if kind in typical}:
            label = max(known, key=known.__getitem__)
            status, metric = limits.grade(value / known[label]), METRICS[kind[0]]
            node.speeds.append(_point(kind[0], kind[1], f"GPU {index}", value, known[label], status))
            used.update(dict.fromkeys(known))
            if status != "pass":
                figure = f"{value:g} {metric.unit}, {percent(value / known[label])} of the {known[label]:g} of {label}"
                found.append(Finding(status, f"{_name(speed, index)} is slow in {metric.label}: {figure}", _REMEDY))
    node.facts["compared_with"] = list(used)
    if found or not used:
        return combine(found or [skipped("There is no other GPU of its model to compare with")])
    return passed(f"In line with {' and '.join(used)}: at the least {slowest(node)}")


def _without_figures(speed: Measurement, index: int) -> Iterator[Finding]:
    gpu = speed["gpus"][index]
    if "fault" in gpu:
        yield failed(f"{_name(speed, index)} failed under load: {gpu['fault']}", "Reset or replace it.")
    elif gpu.get("unjudged") in _NOT_OURS_ALONE:
        yield skipped(f"GPU {index} is not judged, as it is {gpu['unjudged']}")
    elif "unjudged" in gpu:
        yield warned(f"{_name(speed, index)} could not be measured: {gpu['unjudged']}", _NO_FAULT)


def checkers_error(node: NodeRun) -> str:
    reasons = (gpu.get("unjudged", "") for gpu in node.profile.get("speed", {}).get("gpus", ()))
    return next((why for why in reasons if why and why not in _NOT_OURS_ALONE), "")


def _name(speed: Measurement, index: int) -> str:
    return f"GPU {index} ({speed['gpus'][index]['bus']})"


def slowest(node: NodeRun) -> str:
    """Each metric's lowest figure."""
    lowest: dict[tuple[str, str], float] = {}
    for point in node.speeds:
        key = (point["unit"], point["metric"])
        lowest[key] = min(point["value"], lowest.get(key, point["value"]))
    return ", ".join(f"{value:g} {unit} {metric}" for (unit, metric), value in lowest.items())


def _point(metric: str, model: str, of: str, value: float, reference: float, status: str) -> dict[str, Any]:
    label, unit = (METRICS[metric].label, METRICS[metric].unit) if metric in METRICS else (metric, "GB/s")
    values = {"metric": label, "unit": unit, "model": model, "of": of}
    return {**values, "value": value, "reference": reference, "status": status}


def _take_link(node: NodeRun, link: Mapping[str, Any], limits: Limits) -> None:
    gate.add_check(node, Finding(link["status"], link["message"], link["remedy"]).as_check("link_speed"))
    node.facts["link_is_its_own"] = link["is_its_own"]
    for side, (value, typical) in link["bandwidths"].items():
        metric = "between nodes" if side == "within" else "across switches or domains"
        # One job beside a slow node is no finding.
        status = limits.grade(value / typical) if link["status"] in ("warn", "fail") else "pass"
        node.speeds.append(_point(metric, node.profile.get("model") or "", "", value, typical, status))
