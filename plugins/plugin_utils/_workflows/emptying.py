"""What the workflows share that empty nodes: the window, backfill, and nodes that go together.

A node waits at `queue` to be closed, and at `gate`, once it is empty, to be worked on.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import chain

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from ...module_utils._text import some
from .. import _hostlist, _window
from .._engine import clock, cost, opening, waiting
from .._engine.run import NodeRun, Run
from .._engine.steps import STEPS, is_supplied
from .._engine.workflow import Workflow

AGAIN = "Run again to go on."
Unit = list[NodeRun]


class Emptying(Workflow):
    def settle(self, run: Run) -> None:
        if run.settings["window"]:
            run.opens_at, run.pacing["closes_at"] = _window.current_or_next(run.settings["window"], clock.now())

    def check_platform(self, run: Run) -> None:
        if run.settings["backfill"] and not is_supplied(run, "book"):
            raise FleetError(
                f"On {run.settings['platform']}, jobs have no time limits to backfill by.", "Unset fleet_backfill."
            )

    def emptying(self, run: Run, node: NodeRun, *telling: str) -> list[str]:
        """From `queue` to `gate`. A schedule's runs must not tell the users of one drain again and again."""
        member, is_early = node.member, clock.now() < run.opens_at
        is_told = run.settings["on_timeout"] == "detach" and self.has_begun_on(member)
        books = member.is_up and member.trusted and not run.needs.picks_idle and (is_early or run.settings["backfill"])
        node.facts["booking"] = {"not_before": run.opens_at, "backfill": bool(run.settings["backfill"])}
        return [
            "queue",
            *["book"] * bool(books),
            "close",
            "reserve",
            *telling * (not is_told),
            "release",
            "wait",
            "gate",
        ]

    def decide(self, run: Run) -> None:
        heads = run.next_steps()
        if "queue" in heads and all(STEPS[step].changes for step in heads) and not run.pacing.get("is_planned"):
            run.pacing["is_planned"] = True
            if clock.now() >= closes_at(run):
                error = FleetError(f"fleet_window ended at {clock.text(closes_at(run))}.", "Give another.")
                if not (run.may_change and any(_is_held(run, node) for node in run.due("queue"))):
                    raise error
                run.add_error(str(error))
            _form_units(run, self.together(run))
            self.plan_roll(run)

    def together(self, run: Run) -> str:
        return str(run.settings["together"] or "none")

    def plan_roll(self, run: Run) -> None:
        """Once every node has done its planning steps."""
        members = [node.member for node in run.due("queue")]
        if any(member.jobs for member in members) or run.opens_at:
            foresee(run, members, len(members), 0)

    def release(self, run: Run, ready: list[Unit]) -> None:
        """Let some of these go on from the gate, now or by `run.wake_at`."""
        for node in chain(*ready):
            node.advance()

    def admit(self, run: Run) -> None:
        """Let some go on from the queue."""
        for node in run.due("queue"):
            if may_begin(run, node):
                node.advance()

    def reads_hosts(self, run: Run) -> bool:
        """To open a node again, or for its switch."""
        return bool(run.settings["on_timeout"] == "resume" or run.settings["window"] or run.settings["together"])

    def pace(self, run: Run) -> None:
        if clock.now() >= closes_at(run):
            give_up(run, f"the window ended at {clock.text(closes_at(run))}")
        elif clock.now() < run.opens_at:
            self._before_the_window(run)
        else:
            if ready := _ready_at_the_gate(run):
                self.release(run, ready)
            if run.due("queue") and not run.has_moving_nodes:
                self.admit(run)
            if any(node.is_waiting for node in run.nodes.values()) and closes_at(run) < math.inf:
                run.wake_at = min(run.wake_at or math.inf, closes_at(run))

    def _before_the_window(self, run: Run) -> None:
        why = f"the window opens at {clock.text(run.opens_at)}"
        for node in run.due("queue"):
            if _is_held(run, node) and not node.member.open:  # An earlier window has ended under it.
                put_back(run, node, why)
        if any("book" in node.steps for node in run.due("queue")) and not run.has_moving_nodes:
            self.admit(run)
        if run.settings["on_timeout"] != "detach":
            run.wake_at, run.waits_for = run.opens_at * any(node.steps for node in run.nodes.values()), why
        elif not (run.chores or run.has_moving_nodes):
            for node in run.due("queue"):
                node.finish("pending", f"not begun, as {why}", AGAIN)


def closes_at(run: Run) -> float:
    return float(run.pacing.get("closes_at", math.inf))


def may_begin(run: Run, node: NodeRun) -> bool:
    """Before the window, only a booking is no disruption."""
    return clock.now() >= run.opens_at or "book" in node.steps


def _form_units(run: Run, kind: str) -> None:
    for node in run.nodes.values():
        own = {"nvlink": node.facts.get("nvlink_domain"), "switch": node.settings.get("switch")}
        node.unit = "" if kind.lower() == "none" else own.get(kind.lower()) or node.unit
    if run.settings["together"] and kind.lower() != "none" and not any(node.unit for node in run.nodes.values()):
        raise FleetError(f"fleet_together is {kind}, and no selected node has that.", "See docs/rolling.md#racks.")
    found = [unit for unit in units(run.due("queue")) if unit[1:]]
    if found:
        run.plan.append(f"together: {some((_hostlist.fold(node.name for node in unit) for unit in found), 20)}")


def units(nodes: Iterable[NodeRun]) -> list[Unit]:
    found: dict[tuple[bool, str], Unit] = {}
    for node in nodes:
        found.setdefault((bool(node.unit), node.unit or node.name), []).append(node)
    return list(found.values())


def _ready_at_the_gate(run: Run) -> list[Unit]:
    """A unit goes on only whole, so one node that is left at work holds back the others for good."""
    ready = []
    for unit in units(node for node in run.nodes.values() if node.unit or node.steps[:1] == ["gate"]):
        due = [node for node in unit if "gate" in node.steps]
        if behind := left_behind(unit):
            for node in (node for node in due if node.steps[0] == "gate"):
                why = f"it goes together with {some(mate.name for mate in behind)}"
                if all(mate.outcome == "draining" for mate in behind):
                    node.finish("draining", f"empty, and {why}", "Run again later to finish.")
                else:
                    put_back(run, node, why)
        elif due and all(node.steps[0] == "gate" for node in due):
            ready.append(due)
    return ready


def left_behind(unit: Unit) -> Unit:
    """Those that have dropped out before their turn, and that serve on or have jobs."""
    dropped = (node for node in unit if "gate" not in (*node.steps, *node.done) and node.outcome != "unchanged")
    return [node for node in dropped if node.member.is_up or node.jobs or node.outcome == "draining"]


def _is_held(run: Run, node: NodeRun) -> bool:
    """An earlier run has closed or booked it, and has not touched it."""
    return bool(node.member.booked) or (not node.member.open and waiting.was_serving(run, node))


def give_up(run: Run, why: str, nodes: Iterable[NodeRun] | None = None) -> None:
    for node in (node for node in (run.nodes.values() if nodes is None else nodes) if "gate" in node.steps):
        if "close" in node.done or (node.steps[0] == "queue" and _is_held(run, node) and not node.member.open):
            put_back(run, node, why)
        else:
            is_booked = node.steps[0] == "book" or node.member.booked
            node.finish("pending", f"not begun, as {why}", AGAIN)
            node.steps = ["unbook"] * bool(is_booked)


def put_back(run: Run, node: NodeRun, why: str) -> None:
    """A sound node that is closed and untouched must not idle."""
    if not (waiting.was_serving(run, node) and run.settings["open"]):
        node.finish("pending", f"still closed, as {why}", AGAIN)
        return
    node.finish("pending", f"open again, as {why}", AGAIN)
    if node.jobs:
        opening.reopen_busy(run, node)
    else:
        node.facts["detail"] = node.detail
        opening.expect_as_before(node)
        opening.open_after(run, node, ["discover", "preflight", "compare", "close", "prove"], "pending")


def foresee(run: Run, members: list[Member], places: int, work: float) -> None:
    start, backfills = max(clock.now(), run.opens_at), bool(run.settings["backfill"])
    found = cost.forecast(members, places, work, start, backfills)
    if start > clock.now():
        booked = ", with a reservation that has the nodes empty by then" * is_supplied(run, "book")
        run.plan.append(f"wait for the window, which opens at {clock.text(start)}{booked}")
    assuming = f", and {round(work / 60)} minutes for each repair" * bool(work)
    run.plan.append(
        f"by the limits of the jobs that run now{assuming}: done {found},"
        f" with {'at least' if found.is_open_ended else 'about'} {found.idle_gpu_hours:,.1f} GPU-hours idle"
    )
