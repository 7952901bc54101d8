"""The workflows' use of gpu_preflight: its options, comparing nodes, baselines and the verdict."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils._accelerators.names import is_model
from ...module_utils._errors import FleetError
from ...module_utils._preflight import selection
from ...module_utils._preflight.compare import compare
from ...module_utils._preflight.options import PLATFORMS, validate_options
from ...module_utils._text import failure
from . import advertised
from .problem import problem_of
from .run import NodeRun, Run

MEMBERS_PER_MODEL = 3
_BASELINE_FORMAT = 1
# Comparing each of a thousand nodes with all the others would take a minute.
_MOST_PEERS = 32


def options(settings: Mapping[str, Any], platform: str | None) -> dict[str, Any]:
    """A host's options for gpu_preflight, checked before anything runs."""
    from_variables = {
        "platform": platform if platform in PLATFORMS else None,
        "expected_gpus": settings["expected_gpus"],
        "baseline": _load_baseline(settings["baseline"]) if settings["baseline"] else None,
    }
    merged = {**{name: value for name, value in from_variables.items() if value is not None}, **settings["preflight"]}
    validate_options(merged)
    return merged


def _load_baseline(path: str) -> list[Any]:
    remedy = "Save one with preflight.yml and fleet_save_baseline."
    try:
        saved = json.loads(Path(path).expanduser().read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise FleetError(f"The baseline {path} cannot be read: {error}.", remedy) from None
    if not isinstance(saved, dict) or saved.get("format") != _BASELINE_FORMAT or not saved.get("profiles"):
        raise FleetError(f"{path} is not a baseline of format {_BASELINE_FORMAT}.", remedy)
    return list(saved["profiles"])


def save_baseline(run: Run) -> None:
    """If the operator has asked for one."""
    try:
        if run.settings.get("save_baseline") and not run.error:
            _save_baseline(run)
    except FleetError as error:
        run.add_error(str(error))


def _save_baseline(run: Run) -> None:
    path = Path(os.path.expanduser(run.settings["save_baseline"]))
    profiles = [node.profile for node in run.nodes.values() if not node.failed and node.profile.get("model")]
    if not profiles:
        raise FleetError("No GPU node passed, so no baseline was saved.", "Run it on healthy nodes.")
    if run.check_mode:
        run.plan.append(f"save a baseline of {len(profiles)} node(s) to {path}")
        return
    try:
        path.write_text(json.dumps({"format": _BASELINE_FORMAT, "profiles": profiles}, indent=2) + "\n")
    except OSError as error:
        raise FleetError(f"The baseline cannot go to {path}: {error.strerror}.", "Give another path.") from None
    run.note(f"Saved a baseline of {len(profiles)} node(s) to {path}.")


def members_to_sample(run: Run) -> list[str]:
    wanting = [node for node in run.due("compare") if selection.will_run("peers", _settings(node))]
    models = {node.profile.get("model") for node in wanting} - {None}
    return [
        host
        for gpu_type, hosts in run.models.items()
        if any(is_model(gpu_type, str(model)) for model in models)
        for host in hosts
    ]


def take_samples(run: Run, results: Mapping[str, Mapping[str, Any]]) -> None:
    for host, result in results.items():
        if result.get("verdict", "fail") == "fail":
            cause = (problem_of("sample", result) or {}).get("cause", "")
            run.note(f"{host} could not be read, so no node was compared with it. {cause}".strip())
        else:
            run.profiles[host] = result["profile"]


def sample_now(run: Run) -> None:
    """A roll reads members of its nodes' types once, before it has changed any."""
    wanting = [node for node in run.due("queue") if selection.will_run("peers", _settings(node))]
    hosts = [host for kind in {node.member.gpu_type for node in wanting} for host in run.models.get(kind, ())]
    run.models = {}
    if hosts and not run.check_mode:
        run.chores["sample"] = hosts


def _settings(node: NodeRun) -> Any:
    return validate_options(node.settings["preflight"])


def compare_all(run: Run) -> None:
    """With members of the same model or, where there are none, with the other candidates."""
    by_model: dict[object, list[NodeRun]] = {}
    for node in run.due("compare"):
        by_model.setdefault(node.profile.get("model"), []).append(node)
    for node in run.due("compare"):
        alike = {name: found for name, found in run.profiles.items() if found.get("model") == node.profile.get("model")}
        candidates = by_model[node.profile.get("model")]
        spread = candidates[:: math.ceil(len(candidates) / _MOST_PEERS)]
        others = {other.name: other.profile for other in spread if other is not node}
        node.checks += selection.apply_options([compare(node.profile, alike or others)], _settings(node))
        if "forget" in node.steps:
            node.facts["has_other_gpus"] = advertised.has_other_gpus(node)
        elif not node.is_checked_again:
            # A list of the preflight's `checks` does not switch it off; only `skip` does.
            node.checks += selection.apply_options(advertised.checks(run, node), replace(_settings(node), checks=[]))


def baseline(node: NodeRun) -> list[Mapping[str, Any]]:
    return list(_settings(node).baseline.values())


def wants(node: NodeRun, check: str) -> bool:
    return selection.will_run(check, _settings(node))


def add_check(node: NodeRun, check: Mapping[str, str]) -> None:
    """One that a job has made, as the node's options grade it."""
    node.checks += selection.apply_options([check], _settings(node))


def blocking(node: NodeRun) -> list[Mapping[str, str]]:
    return selection.blocking(node.checks, _settings(node))


def objection(node: NodeRun) -> dict[str, str] | None:
    """Why the node's checks turn it away, if they do."""
    found = blocking(node)
    if not found:
        return None
    return failure(
        " ".join(f"Check {check['name']}: {check['message'].rstrip('.')}." for check in found),
        " ".join(dict.fromkeys(check["remedy"] for check in found)),
    )
