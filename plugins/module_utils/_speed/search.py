"""Finds slow nodes and links with jobs on pairs, in rounds that each use a node once.

Pairs within a switch or NVLink domain come first, then pairs across them. Each half takes one round to screen and two
or three to confirm, and never more than a few beyond the logarithm of the node count.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Mapping

from .._preflight.findings import Finding, combine, passed, skipped, warned
from .._text import some
from .evidence import Evidence, Result
from .limits import Limits, percent
from .trial import RunTrials, Trial

_SPARE_ROUNDS = 4
_OF_A_NODE = "Check its network ports, cables and GPUs."
_OF_A_LINK = "Check the cables and switches on that path."


@dataclass(frozen=True)
class Place:
    # Only nodes of one kind run together.
    kind: str = ""
    switch: str = ""
    domain: str = ""

    def corrected(self, known: Mapping[str, str]) -> Place:
        """By the inventory's switch, and the machine's own GPU model and NVLink domain."""
        kind = f"{self.kind} {known.get('model', '')}"
        return Place(kind, known.get("switch") or self.switch, known.get("domain") or self.domain)

    @property
    def unit(self) -> str:
        return f"NVLink domain {self.domain}" if self.domain else f"switch {self.switch}" if self.switch else ""


@dataclass
class Outcome:
    findings: dict[str, Finding] = field(default_factory=dict)
    # The nodes that are themselves at fault. Any other finding is about a path that leads to the node.
    culprits: set[str] = field(default_factory=set)
    # Those with a bad job, and no good one to show that they are sound themselves.
    suspects: set[str] = field(default_factory=set)
    # By node and by "within" or "across": its best bandwidth, and the typical one.
    bandwidths: dict[str, dict[str, tuple[float, float]]] = field(default_factory=dict)
    # The nodes that get no more jobs, with why.
    lost: dict[str, str] = field(default_factory=dict)
    # Why no job passed.
    error: str = ""

    def as_result(self) -> dict[str, Any]:
        """A step's `links`."""
        return {
            name: {**vars(found), "is_its_own": name in self.culprits, "bandwidths": self.bandwidths.get(name, {})}
            for name, found in self.findings.items()
        }


def search(places: Mapping[str, Place], run: RunTrials, limits: Limits, with_floor: bool = True) -> Outcome:
    """A floor never counts across units, where a healthy fabric may be far slower."""
    outcome, kinds, ran = Outcome(), defaultdict(list), []
    units = {name: place.unit for name, place in places.items()}
    for name, place in places.items():
        kinds[place.kind].append(name)

    def running(has_floor: bool) -> RunTrials:
        def run_round(pairs: list[list[str]]) -> list[Trial]:
            trials = [one if has_floor or not one.bandwidth else replace(one, passed=True) for one in run(pairs)]
            ran.extend(trials)
            return trials

        return run_round

    within = [Evidence(names, units, limits) for names in kinds.values()]
    _gather(within, running(with_floor), outcome)
    across = [Evidence(_for_across(first, places), units, limits, is_across=True) for first in within]
    _gather(across, running(has_floor=False), outcome)
    told = [trial for trial in ran if not trial.lost]
    if told and not any(trial.passed for trial in told):
        outcome.error = "it failed on every pair: " * told[0].is_evidence + told[0].summary
        outcome.findings = dict.fromkeys(places, skipped("Its links were not tested, as the job passed on no pair"))
        return outcome
    for pair in zip(within, across):
        _conclude(*pair, places, outcome)
    return outcome


def _for_across(within: Evidence, places: Mapping[str, Place]) -> list[str]:
    """In an order whose neighbours are half the cluster apart.

    Jobs within an NVLink domain use no network port, so all its nodes go. Those under a switch would crowd its uplinks,
    so one stands for them.
    """
    chosen: dict[str, str] = {}
    for name in sorted(within.nodes, key=lambda name: (places[name].unit, name not in within.cleared)):
        if not within.against(name):
            is_needed = places[name].domain or name not in within.cleared
            chosen.setdefault(name if is_needed else places[name].unit, name)
    names = list(chosen.values()) if len({places[name].unit for name in chosen.values()}) > 1 else []
    half = math.ceil(len(names) / 2)
    return [name for pair in zip_longest(names[:half], names[half:]) for name in pair if name]


def _gather(side_by_side: list[Evidence], run: RunTrials, outcome: Outcome) -> None:
    size = max((len(evidence.nodes) for evidence in side_by_side), default=0)
    for _round in range(size.bit_length() + _SPARE_ROUNDS):
        plans = [evidence.next_pairs({*evidence.nodes} - outcome.lost.keys()) for evidence in side_by_side]
        if not (every := [pair for pairs in plans for pair in pairs]):
            return
        trials = run(every)
        for pair, trial in zip(every, trials):
            outcome.lost.update(dict.fromkeys(pair if trial.is_void else trial.lost, trial.summary))
        for evidence, pairs in zip(side_by_side, plans):
            evidence.add(pairs, trials[: len(pairs)])
            trials = trials[len(pairs) :]


def _conclude(within: Evidence, across: Evidence, places: Mapping[str, Place], outcome: Outcome) -> None:
    tried = Counter(places[name].unit for name in across.nodes if across.results[name])
    fine = Counter(places[name].unit for name in across.cleared)
    for name in within.nodes:
        unit = places[name].unit
        # Only where its mates get out at full speed is it not their common uplink.
        is_own_port = across.against(name) and 2 * fine[unit] >= tried[unit]
        outcome.culprits.update([name] if within.against(name) or is_own_port else ())
    crossing = set(across.nodes)
    for name in within.nodes:
        unit, found = places[name].unit, []
        for evidence, side, word in ((within, "within", "within"), (across, "across", "beyond")):
            found += _findings(evidence, name, f" {word} {unit}" * bool(unit), outcome.culprits)
            if evidence.best(name):
                outcome.bandwidths.setdefault(name, {})[side] = (evidence.best(name), evidence.typical)
        is_whole = (
            found and all(one.status == "pass" for one in found) and (name not in crossing or across.results[name])
        )
        if is_whole or any(one.is_problem for one in found):
            outcome.findings[name] = combine(found)
        else:
            why = outcome.lost.get(name, "too few other nodes of its kind were free")
            outcome.findings[name] = skipped(f"Its links were not tested in full, as {why}")
        is_sound = name in within.cleared or name in across.cleared
        outcome.suspects.update([name] if not is_sound and (within.results[name] or across.results[name]) else ())


def _findings(evidence: Evidence, name: str, where: str, culprits: set[str]) -> list[Finding]:
    def finding(results: list[Result], subject: str, remedy: str) -> Finding:
        trial = results[0].trial
        return Finding(evidence.grade(trial), f"{subject}, in {len(results)} jobs: {_told(evidence, trial)}", remedy)

    if against := evidence.against(name):
        partners = some(dict.fromkeys(result.partner for result in against), 3)
        if name in culprits:
            return [finding(against, f"It is slow{where} beside the healthy {partners}", _OF_A_NODE)]
        return [finding(against, f"The link from it to {partners} is slow{where}", _OF_A_LINK)]
    if name in evidence.cleared:
        slow = [
            finding(jobs, f"The link between {' and '.join(sorted([name, partner]))} is slow", _OF_A_LINK)
            for partner, jobs in evidence.bad_paths(name).items()
            if evidence.agree(jobs)
        ]
        best = evidence.best_first(evidence.results[name])[0].trial
        if len(evidence.nodes) == 2 and best.bandwidth and not (best.has_floor or evidence.is_across):
            alone = f"It reached {best.summary}, and there is no other pair of its kind to compare that with"
            return [warned(alone, "Set fleet_acceptance_floor, or take more nodes.")]
        return slow or [passed(f"Fine{where}" + f": {_told(evidence, best)}" * bool(evidence.typical))]
    results = evidence.best_first(result for result in evidence.results[name] if result.partner not in culprits)
    if evidence.agree(results) and evidence.grade(results[0].trial) != "pass" and name not in culprits:
        partners = some(dict.fromkeys(result.partner for result in results), 3)
        return [finding(results, f"It is slow{where} with {partners}, and no healthy node tells why", _OF_A_LINK)]
    return [skipped("One job is no proof")] if results and name not in culprits else []


def _told(evidence: Evidence, trial: Trial) -> str:
    if trial.bandwidth is None or not evidence.typical:
        return trial.summary
    return f"{trial.summary}, {percent(evidence.ratio(trial))} of the typical {evidence.typical:g}"
