"""Carries out a step that is one call for its whole batch."""

from __future__ import annotations

from functools import cache
from typing import Any, TypeVar

from ansible.errors import AnsibleConnectionFailure

from ...module_utils._errors import FleetError
from .. import _platforms
from .._action import FleetAction, in_check_mode
from .._history import keeping, returns
from ..platform import Node, Nodes, Occupancy, Outcome, Platform, R, Site, Survey
from . import acts, guard, markers, rolls, signing_off, taking_over, waiting
from .context import Context
from .run import NodeRun, Run
from .steps import STEPS, is_supplied
from .workflow import Source

# The nodes that are leaving, or have left, and have not had the after_leave hook.
_OWED = "owed-after-leave"
T = TypeVar("T")


def platform_of(run: Run, action: FleetAction) -> Platform:
    return _platforms.load(Site(action, run.settings, run.needs, run.actor, run.check_mode, run.cluster))


def perform(run: Run, step: str, action: FleetAction, seconds: int = 0) -> Outcome:
    """It raises only if the batch has failed as a whole."""
    platform, kind = platform_of(run, action), STEPS[step].returns
    if step == "survey":
        context = cache(lambda: Context.of_task(action))
        return run.flow.read(run, Source(platform, lambda: _survey(run, step, platform_of(run, action)), context))
    if STEPS[step].operation == "survey":
        return _survey(run, step, platform)
    if step == "sign_off":
        return signing_off.perform(run, platform)
    if step in ("owe", "discharge"):
        platform.scheduler.remember(_OWED, dict.fromkeys((node.name for node in run.due(step)), step == "owe" or None))
        return Outcome(changed=True)
    if step == "read_history":
        return keeping.read(run, platform.scheduler)
    if step == "write_history":
        keeping.write(run, platform.scheduler)
        return Outcome()
    if step == "note_traits":
        return returns.note(run, platform.scheduler, lambda: call(platform, step, kind, nodes_for(run, step)))
    if step == "note_roll":
        return rolls.write(run, platform, Nodes(describe(node, {}) for node in run.nodes.values()))
    with in_check_mode(action, STEPS[step].is_plan):
        if step == "close":
            return taking_over.close(run, nodes_for(run, step), lambda nodes: _batch(platform, step, Occupancy, nodes))
        return _batch(platform, step, kind, *_arguments(run, step, seconds))


def brief(run: Run, step: str, action: FleetAction, names: list[str], operation: str = "brief") -> Any:
    nodes = Nodes(describe(run.nodes[name], {}) for name in names)
    return platform_of(run, action).operations[operation](STEPS[step].operation, nodes)


def debrief(run: Run, step: str, action: FleetAction, names: list[str]) -> None:
    """No node is the worse for a failure here, so the run goes on."""
    try:
        if "debrief" in run.supplied:
            brief(run, step, action, names, "debrief")
    except (AnsibleConnectionFailure, FleetError) as error:
        run.note(f"What the nodes were given to {STEPS[step].phrase} could not be withdrawn. {error}")


def _batch(platform: Platform, step: str, kind: type[R], *arguments: Any) -> R:
    try:
        return call(platform, step, kind, *arguments)
    except FleetError as error:
        if not error.result.get("failures") or kind is Survey or (kind is Occupancy and "busy" not in error.result):
            raise
        return kind.of(error.result)


def call(platform: Platform, step: str, kind: type[T], *arguments: Any) -> T:
    name = STEPS[step].operation
    try:
        outcome = platform.operations[name](*arguments)
    except (AnsibleConnectionFailure, FleetError):
        raise
    except Exception as error:  # A host's variables, a library, or a fault of the platform's own.
        raise FleetError(f"The platform's {name} broke off: {error!r}.", "Fix that, then run again.") from error
    if not isinstance(outcome, kind):
        raise FleetError(f"The platform's {name} returned no {kind.__name__}.", "Correct it.")
    return outcome


def _survey(run: Run, step: str, platform: Platform) -> Survey:
    survey = call(platform, step, Survey)
    for part in [platform.machines] if run.needs.sizes else platform.parts:
        if part:
            part.extend(survey, list(run.nodes))
    if step == "survey" and run.needs.leaves and is_supplied(run, "owe"):
        # A node that is owed the hook is no typo, and a selection by state takes it first.
        run.owed = [name for name in platform.scheduler.remember(_OWED, {}) if name not in survey.members]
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
    return [] if STEPS[step].returns is Survey else [nodes_for(run, step), *[seconds] * (step in waiting.STEPS)]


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
