"""The rounds of a benchmark: hold the idle nodes, measure each, search their links, and give them back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._speed.limits import Limits
from ..module_utils._speed.search import search
from ._rounds import Rounds, places_of
from .platform import Nodes, Proof


def benchmark(rounds: Rounds, nodes: Nodes, settings: Mapping[str, Any], only_plan: bool) -> Proof:
    held, gpus, given = rounds.call("hold", nodes=nodes.names), nodes.each("gpus"), nodes.each("place")
    proof = Proof(left_out=held["left_out"])
    if only_plan or not held["places"]:
        return proof
    try:
        for name, place in held["places"].items():
            if place["gpus"] > len(gpus[name] or ()) > 0:
                proof.left_out[name] = "its GPUs are shared or sliced"
        sound = _measure(rounds, [name for name in held["places"] if name not in proof.left_out], proof)
        if settings["acceptance_command"]:
            places = {name: place.corrected(given[name]) for name, place in places_of(held, sound).items()}
            found = search(places, rounds.across, Limits(**settings["speed_limits"]))
            proof.links, proof.links_error = found.as_result(), found.error
    finally:
        proof.known_speeds = rounds.call("release", speeds=proof.speeds or {})["known_speeds"]
    return proof


def _measure(rounds: Rounds, names: list[str], proof: Proof) -> list[str]:
    """Return the nodes on which the job passed."""
    trials = dict(zip(names, rounds.measure(names), strict=True)) if names else {}
    proof.trouble = {name: trial.summary for name, trial in trials.items() if not trial.passed}
    proof.speeds = {name: trial.speed for name, trial in trials.items() if trial.passed and trial.speed}
    return [name for name, trial in trials.items() if trial.passed]
