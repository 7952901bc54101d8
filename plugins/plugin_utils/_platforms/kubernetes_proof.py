"""Proves closed Kubernetes nodes: a GPU pod on each, and then the acceptance job across them."""

from __future__ import annotations

import secrets
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from ...module_utils._kubernetes.amounts import WHOLE_GPU
from ...module_utils._kubernetes.pods import is_gpu_resource
from ...module_utils._speed.acceptance import Acceptance
from ...module_utils._speed.limits import Limits
from ...module_utils._text import failure
from .._kubernetes import driver_timeout, resources, trial_options
from .._rounds import Rounds, places_of
from .._waiting import show_progress, slices
from ..platform import Nodes, Proof, Site
from . import kubernetes_returns
from .kubernetes_standby import group_labels

_RESTART_SECONDS = 90


def prove(site: Site, nodes: Nodes) -> Proof:
    settings, proof = site.settings, run_pods(site, nodes, only_wait=False)
    wanted = {name: _wanted(node, False) for name, node in nodes.as_dicts().items()}
    own = {**trial_options(settings), "marker": settings["joining_marker"], "wanted": wanted}
    rounds = Rounds(partial(site.action.require, "kubernetes_trials"), own, settings)
    if proof.speeds:
        proof.known_speeds = rounds.call("release", speeds=proof.speeds)["known_speeds"]
    if settings["acceptance_command"]:
        held = rounds.call("hold", nodes=[name for name in nodes.names if name not in proof.failures])
        if not site.action.is_planning:
            limits = Limits(**settings["speed_limits"])
            _accept(Acceptance(limits, settings["acceptance_min_nodes"], nodes.each("place")), rounds, held, proof)
    return proof


def run_pods(site: Site, nodes: Nodes, only_wait: bool) -> Proof:
    settings = site.settings
    seconds = driver_timeout(settings) if only_wait else settings["smoke_timeout"]
    pending = {name: _wanted(node, only_wait) for name, node in nodes.as_dicts().items()}
    if site.needs.joins and settings["group"]:
        of_group = group_labels(settings["group"], settings["kubernetes_pool_label"] or "")
        for wanted in pending.values():
            wanted["labels"] = {**of_group, **wanted["labels"]}
    restoring = []
    for name, node in nodes.as_dicts().items():
        wanted = pending[name]
        labels, taints = kubernetes_returns.restored(node, wanted["labels"])
        wanted.update(labels={**labels, **wanted["labels"]}, taints=[*taints, *wanted["taints"]])
        restoring += [kubernetes_returns.describe(name, labels, taints)] * bool(labels or taints)
    fixed = {
        **trial_options(settings),
        "operation": "smoke",
        "attempt": secrets.token_hex(4),
        "marker": settings["joining_marker"],
        "command": settings["smoke_command"],
        "deadline": seconds,
        "only_wait": only_wait,
    }
    speeds: dict[str, Any] = {}
    proof = Proof(changed=not site.action.is_planning, speeds=speeds, plan=restoring)
    lift_at = time.monotonic() + min(_RESTART_SECONDS, seconds / 2)

    def look(limit: int, last: bool = False) -> dict[str, Any]:
        # The first look clears away a killed run's pods. One that appears later is a live run's.
        varying = {"wanted": pending, "timeout": limit, "last": last, "delete_others": not limit}
        found = site.action.require("kubernetes_trials", {**fixed, **varying, "patient": time.monotonic() < lift_at})
        proof.details.update({name: words for name, words in found["details"].items() if words})
        proof.failures.update(found["failures"])
        speeds.update(found["speeds"])
        _add_intruders(proof, found["intruders"])
        return found

    for found, left in slices(look, seconds):
        pending = {name: pending[name] for name in found["pending"]}
        if not pending:
            break
        if left:
            show_progress({name: why["cause"] for name, why in found["pending"].items()}, left)
    else:
        for name, why in look(0, last=True)["pending"].items():
            proof.failures[name] = failure(f"After {seconds} s: {why['cause']}", why["remedy"])
    return proof


def _accept(acceptance: Acceptance, rounds: Rounds, held: Mapping[str, Any], proof: Proof) -> None:
    for name, why in held["left_out"].items():
        proof.failures[name] = failure(f"It cannot take the acceptance job, as {why}.", "Run again.")
    if names := list(held["places"]):
        found = acceptance.run(places_of(held, names), rounds.across)
        proof.failures.update(found.failures)
        proof.details.update(dict.fromkeys(names, found.detail))
        proof.links = found.links
    _add_intruders(proof, rounds.intruders)


def _add_intruders(proof: Proof, found: Mapping[str, list[dict[str, str]]]) -> None:
    for name, pods in found.items():
        proof.intruders.setdefault(name, []).extend(pods)


def _wanted(candidate: Mapping[str, Any], only_wait: bool) -> dict[str, Any]:
    settings, gpus = candidate["settings"], len(candidate["gpus"] or ())
    if only_wait:  # Nobody has been able to count them yet.
        gpus = int(settings["preflight"].get("expected_gpus") not in (0, "0"))
    advertised = resources(settings) or ({WHOLE_GPU: gpus} if gpus else {})
    # Slices and shares say nothing of how many devices CUDA shows, and a pod may be allowed only one share.
    whole = advertised.get(WHOLE_GPU) == gpus
    return {
        "resources": advertised,
        "limits": {name: min(n, 1) if is_gpu_resource(name) and not whole else n for name, n in advertised.items()},
        "gpus": gpus if whole else min(gpus, 1),
        "env": {} if whole else {"GPUFLEET_SHARED": "1"},
        "labels": settings["kubernetes_labels"],
        "taints": settings["kubernetes_taints"],
        "rebooted_from": candidate["facts"].get("rebooted_from", ""),
    }
