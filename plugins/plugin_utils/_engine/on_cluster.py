"""Carries out a step that is one call for its whole batch."""

from __future__ import annotations

from typing import Any

from ...module_utils._errors import FleetError
from .. import _platforms
from .._action import FleetAction, in_check_mode
from ..platform import Node, Nodes, Occupancy, Outcome, Platform, Site, Survey
from . import acts, guard, markers, rolls, waiting
from .run import NodeRun, Run
from .steps import STEPS, is_supplied


def platform_of(run: Run, action: FleetAction) -> Platform:
    return _platforms.load(Site(action, run.settings, run.needs, run.actor, run.check_mode, run.cluster))


def perform(run: Run, step: str, action: FleetAction, seconds: int = 0) -> Outcome:
    """It raises only if the batch has failed as a whole."""
    platform, kind = platform_of(run, action), STEPS[step].returns
    if step in ("owe", "discharge"):
        names = [node.name for node in run.due(step)]
        platform.scheduler.owed(add=names if step == "owe" else [], drop=names if step == "discharge" else [])
        return Outcome(changed=True)
    if step == "note_roll":
        return rolls.write(run, platform, Nodes(describe(node, {}) for node in run.nodes.values()))
    if STEPS[step].operation == "survey":
        return _survey(run, step, platform)
    operation = platform.operations[STEPS[step].operation]
    try:
        with in_check_mode(action, step.startswith("plan_")):
            outcome = operation(*_arguments(run, step, seconds))
    except FleetError as error:
        if not error.result.get("failures") or (kind is Occupancy and "busy" not in error.result):
            raise
        outcome = kind.of(error.result)
    if not isinstance(outcome, kind):
        raise FleetError(f"The platform's {STEPS[step].operation} returned no {kind.__name__}.", "Correct it.")
    return outcome


def _survey(run: Run, step: str, platform: Platform) -> Survey:
    survey = platform.scheduler.survey()
    for part in platform.parts:
        part.extend(survey, list(run.nodes))
    if step == "survey" and run.needs.leaves and is_supplied(run, "owe"):
        # A node that is owed the hook is no typo, and a selection by state takes it first.
        run.owed = [name for name in platform.scheduler.owed([], []) if name not in survey.members]
        survey.departed, survey.unfinished = [*survey.departed, *run.owed], [*survey.unfinished, *run.owed]
    if step == "survey" and run.needs.empties:
        survey.units = platform.scheduler.units(run.settings["together"] or "nvlink", survey)
    if run.needs.overview:
        try:
            survey.rolls = rolls.read(platform)
        except FleetError as error:
            survey.notes.append(f"Unfinished rolls cannot be shown. {error}")
    return survey


def _arguments(run: Run, step: str, seconds: int) -> list[Any]:
    if step == "settle":
        return [{peer["name"]: peer["receipt"] for peer in run.peers.values() if "receipt" in peer}]
    return [] if step == "provision" else [nodes_for(run, step), *[seconds] * (step in waiting.STEPS)]


def nodes_for(run: Run, step: str) -> Nodes:
    # Lines that are printed for the operator must cover the earlier batches as well.
    earlier = [node for node in run.nodes.values() if step == "leave" and node.outcome == "waiting"]
    return Nodes(describe(node, _marker(run, node)) for node in (*earlier, *run.due(step)))


def describe(node: NodeRun, marker: dict[str, Any]) -> Node:
    known = {"switch": node.settings.get("switch"), "domain": node.profile.get("nvlink_domain")}
    place = {key: value for key, value in {**known, "model": node.profile.get("model")}.items() if value}
    same = {key: getattr(node, key) for key in ("name", "host", "address", "settings", "facts", "gpus", "jobs")}
    return Node(**same, is_member=node.before is not None, marker=marker, place=place)


def _marker(run: Run, node: NodeRun) -> dict[str, Any]:
    if node.next_step.endswith(acts.CLUSTER):
        return markers.entry(run, node, guard.claim(run, node))
    if node.next_step in ("close", "mark"):
        # If somebody has lifted this run's marker from a node that it knows to be unproven, it closes the node again.
        return markers.entry(run, node, node.marker, reclose="close" in node.done or bool(node.member.lifted))
    return markers.entry(run, node, node.held or "")
