"""repair_nodes: within the budget, empty a node, repair it, prove it and open it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.marker import FOR_REPAIR, HARDWARE, HELD, NEVER_OPENED, REPEAT_OFFENDER
from ...module_utils._fleet.marking import closed_by_another
from ...module_utils._fleet.member import Member
from .._engine import gate, markers, opening, recipe, rolls, stamps, taking_over
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.selection import Selection
from .._engine.steps import is_supplied
from .._engine.workflow import Groups, nothing_selected
from .._needs import Needs
from . import roll
from .emptying import Emptying, Unit
from .judging import has_hardware_fault, may_open

_CHECK = ("discover", "preflight", "inspect", "compare")
_CYCLE = "power_cycle"
_OFF_AND_ON = ("power_off", "power_on", "boot")
_JOINING = ("It has not finished joining.", "Use add_nodes or resume_nodes.")


class Repair(Emptying):
    closes_late = True
    own_flags = (FOR_REPAIR,)

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        emptying = Needs(takes_all=True, marks=True, evicts=True, empties=True, devices="absent")
        return replace(emptying, proves=True, brings_in=True, repair=settings.get("repair", "reboot"))

    def unnamed(self, run: Run, given: Mapping[str, Any], groups: Groups) -> list[str]:
        raise nothing_selected(", or set fleet_group")

    def settle(self, run: Run) -> None:
        super().settle(run)
        run.settings["repair_id"] = recipe.repair_id(run.settings)

    def check_platform(self, run: Run) -> None:
        super().check_platform(run)
        if run.needs.replaces and not is_supplied(run, "replace"):
            raise FleetError(
                f"The platform {run.settings['platform']} cannot replace a machine.",
                "Set fleet_repair to reboot or tasks, or use remove_nodes and add_nodes.",
            )
        if run.needs.repair == _CYCLE and not all(is_supplied(run, hook) for hook in ("power_off", "power_on")):
            raise FleetError("power_cycle needs the hooks power_off and power_on.", "See docs/scaling.md#power.")

    def reads_hosts(self, run: Run) -> bool:
        return True

    def pick(self, selection: Selection) -> list[str]:
        return selection.within_limit([member.name for member in selection.workers()])

    def typos(self, selection: Selection, strangers: list[NodeRun]) -> list[NodeRun]:
        """One may have been replaced."""
        return [node for node in strangers if node.name not in selection.survey.departed]

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run = planner.run
        if _is_by_group(run) and (member.dormant or not (member.open or _is_ours(member))):
            # A roll through a group must not reopen what was closed for a reason of its own.
            cause = (
                "It is powered down." if member.dormant else f"It is closed already: {member.reason or member.state}."
            )
            node.fail(cause, "Name it in fleet_nodes to repair it.", "left out")
        elif member.foreign and not taking_over.adopts(run, member):
            node.fail(**closed_by_another(member.reason or member.state))
        elif member.intent == "removing":
            node.fail(f"It is being removed: {member.reason}.", "Finish that, or use resume_nodes.")
        elif member.intent in NEVER_OPENED and not _is_ours(member):
            node.fail(*_JOINING)
        elif not node.host:
            node.fail(*opening.NO_HOST)
        else:
            opening.expect_as_before(node)
            node.steps, node.outcome = ["recall"], "repaired"

    def after_planning(self, planner: Planner) -> None:
        planner.find_members_to_compare_with()

    def does_without_machine(self, run: Run, node: NodeRun, is_unreachable: bool) -> bool:
        """A dead machine can be replaced, or have its power cut. One that a killed run left off only needs power."""
        if run.needs.repair == _CYCLE and is_unreachable and "boot" not in node.done:
            if node.steps[0] == "identify" and markers.worker(node.member) == run.works_as:
                node.steps[1:1] = ["power_on", "boot", "identify"]
                return True
            return bool(node.facts.get("is_dead")) and not node.member.responding
        is_ahead = run.needs.replaces and "replace" not in node.done and node.steps[0] in ("identify", "replace")
        return is_ahead and not node.member.is_up

    def reconsider(self, run: Run, pairs: list[tuple[NodeRun, Member]]) -> None:
        roll.admit(run, pairs)

    def takes_failure(self, run: Run, node: NodeRun, cause: str) -> bool:
        """A node that has had this repair gets it again if it fails its checks now."""
        found = gate.objection(node) if node.steps[0] == "preflight" and "own_preflight" in node.facts else None
        if found:
            run.note(f"{node.name} has had this repair, and needs it again. {found['cause']}")
            node.settings["preflight"], node.checks = node.facts.pop("own_preflight"), []
            node.finish("repaired")
            _plan_steps(run, node, only_unproven=False)
        return bool(found)

    def verdict(self, run: Run, node: NodeRun) -> tuple[str, Sequence[str]]:
        """The rerun's reboot may hide a hardware fault, so the marker remembers one."""
        return "unhealthy", [*[HARDWARE] * (has_hardware_fault(node) or node.member.flagged(HARDWARE)), FOR_REPAIR]

    def has_begun_on(self, member: Member) -> bool:
        return _is_ours(member)

    def has_moved_on(self, node: NodeRun) -> bool | None:
        return not node.before or (node.member.open and not (node.steps or node.failed)) or _is_ours(node.member)

    def decide(self, run: Run) -> None:
        if run.due("recall") and not run.due("identify"):
            _route_by_stamps(run)
        super().decide(run)

    def together(self, run: Run) -> str:
        """Mixed drivers break an NVLink domain."""
        return str(run.settings["together"] or "nvlink")

    def plan_roll(self, run: Run) -> None:
        roll.plan(run)
        gate.sample_now(run)

    def pace(self, run: Run) -> None:
        roll.brake(run)
        if not run.has_moving_nodes:
            super().pace(run)
        rolls.note_if_changed(run)

    def admit(self, run: Run) -> None:
        roll.ask_for_a_reading(run)

    def release(self, run: Run, ready: list[Unit]) -> None:
        roll.release(run, ready)

    def wind_up(self, run: Run) -> None:
        stamps.seal_when_finished(run)

    def conclude(self, run: Run) -> None:
        if run.settings.get("on_timeout") == "detach" and not run.reason:
            run.note("With no fleet_reason, the same command is a new repair once this one ends. Give a schedule one.")


def _is_ours(member: Member) -> bool:
    """Slurm keeps no reason during a smoke job, so there only the node's stamp can tell."""
    return bool(member.intent) and (member.flagged(FOR_REPAIR) or (member.intent == "joining" and not member.reason))


def _is_by_group(run: Run) -> bool:
    return run.carried["nodes"] is None


def _route_by_stamps(run: Run) -> None:
    """Once every machine has shown its stamp."""
    nodes = run.due("recall")
    done = {node.name for node in stamps.have_had_it(run, nodes)}
    for node in nodes:
        node.advance()
        _route(run, node, node.name in done)


def _route(run: Run, node: NodeRun, has_had_it: bool) -> None:
    member, stamp = node.member, node.facts.get("stamp") or {}
    if has_had_it and member.is_up and not member.lifted:
        remedy = "To do it again, give another fleet_reason." if run.reason else ""
        node.finish("unchanged", f"had this repair on {stamp.get('at')}, and passes its checks", remedy)
        node.facts["own_preflight"] = node.settings["preflight"]
        opening.check_in_service(node)
        node.steps = ["preflight"]
    elif has_had_it and member.flagged(HELD) and not run.settings["open"]:
        node.finish("unchanged", "already repaired, and held")
    elif member.intent == "joining" and not (has_had_it or member.reason or node.facts.get("replaced")):
        node.fail(*_JOINING)
    else:
        # The marker tells whether the stamp is of the repair that closed it, or of an earlier one.
        by_this_stamp = member.intent == "joining" or (member.marker and member.marker.run == stamp.get("run"))
        # A schedule must not repair a node that came back bad again and again.
        is_scheduled = run.settings["on_timeout"] == "detach" and member.intent == "unhealthy"
        is_begun = _is_ours(member) or (member.flagged(REPEAT_OFFENDER) and is_scheduled)
        _plan_steps(run, node, only_unproven=bool(has_had_it and is_begun and (by_this_stamp or is_scheduled)))


def _plan_steps(run: Run, node: NodeRun, only_unproven: bool) -> None:
    work = [] if only_unproven else _work(run, node)
    plans = [*["plan_replace"] * ("replace" in work), "plan_empty", "plan_prove", "plan_placement"]
    # One that needs only its proof waits for no place and no window.
    emptying = ["close", "wait"] if only_unproven else Repair().emptying(run, node, "after_drain")
    opening.open_after(run, node, [*plans, *emptying, *work, *_CHECK, "close", "prove"], "repaired")
    if not only_unproven:
        node.marker = _closing_marker(run, node.member)
    if node.member.flagged(HARDWARE):
        run.note(f"{node.name} had a hardware fault, which a repair can hide. Watch it: {node.member.reason}")


def _work(run: Run, node: NodeRun) -> list[str]:
    method, tasks = run.settings["repair"], ["repair_tasks"] * bool(run.settings["repair_tasks"])
    if method == "replace":
        # A job may get on to the successor before it is closed.
        return [*(() if node.facts.get("replaced") else ("replace", "wait")), *tasks, "stamp"]
    if method == _CYCLE:
        cycle = [*tasks, "arm", *_OFF_AND_ON]
        return (
            [*_OFF_AND_ON, "identify", *cycle * bool(tasks), "stamp"]
            if node.facts.get("is_dead")
            else [*cycle, "stamp"]
        )
    return [*tasks, *["reboot"] * (method == "reboot"), "stamp"]


def _closing_marker(run: Run, member: Member) -> str:
    if markers.worker(member) == run.works_as:
        return markers.adopted(run, member)
    if may_open(member) or member.lifted or member.intent == "joining":
        return markers.staying_closed(run, member, [FOR_REPAIR])
    if member.intent:  # It keeps saying why it was closed.
        return member.reason
    return markers.closing(run, member, "drained" if member.is_up else "unhealthy", [FOR_REPAIR])
