"""Keeps a node closed that has had too many faults, whichever workflow is about to open it."""

from __future__ import annotations

from ...module_utils._fleet.marker import REPEAT_OFFENDER, Marker
from .._engine import markers
from .._engine.run import NodeRun, Run
from .book import Book, Event, Record, against
from .hardware import gpu_ids, is_another_machine
from .limit import Limit

OFFENDER = "repeat offender"
WAY_OUT = "Once somebody has seen to it, resume_nodes with fleet_clear_faults=true opens it."
_OPENING = ("before_open", "offer", "open", "mark")


def clears(run: Run) -> bool:
    return bool(run.settings["clear_faults"] and run.flow.clears_faults and not run.batch)


def is_cleared(run: Run, node: NodeRun) -> bool:
    """Only a node that has passed starts anew."""
    return clears(run) and not (node.failed or node.steps) and node.outcome in ("resumed", "held", "unchanged")


def is_on_its_way_in(node: NodeRun) -> bool:
    """Not one that only goes back as it was, as its repair or its removal has been given up."""
    is_bound = "open" in node.steps or node.outcome == "held"
    return bool(node.steps) and is_bound and not node.failed and node.outcome not in ("pending", "unchanged")


def keep_in_mind(run: Run, book: Book) -> None:
    """The run's file gets only what counts against some node."""
    faults, short = book.faults(Limit.of(run).since), Book({})
    for name, record in book.records.items():
        if (own := [fault for where, fault in faults if where == name]) or record.held:
            short.records[name] = Record(events=own, gpus=record.gpus, held=record.held)
    run.history["counting"] = short.entries()


def hold_back(run: Run) -> None:
    """After its checks, which show the GPUs that it has now. A new node first joins, so that a person can open it."""
    checked = (node for node in run.nodes.values() if "compare" in node.done and is_on_its_way_in(node))
    due = [node for node in checked if not {"compare", "judge"}.intersection(node.steps)]
    if unjudged := [node for node in due if "offence" not in node.facts]:
        book, limit = Book(run.history.get("counting", {})), Limit.of(run)
        faults = book.faults(limit.since)
        for node in unjudged:
            node.facts["offence"] = "" if clears(run) else _offence(node, book.of(node.name), faults, limit)
    for node in (node for node in due if node.facts["offence"]):
        if run.check_mode or not run.needs.joins or node.steps[0] in _OPENING:
            why = f"{node.facts['offence']} resume_nodes with fleet_clear_faults=true opens it."
            node.fail(f"It stays closed. {node.facts['offence']}", WAY_OUT, OFFENDER)
            run.note(f"A repeat offender stays closed. {WAY_OUT}")
            node.steps, node.marker = ["mark"], markers.verdict(run, node, "unhealthy", why, [REPEAT_OFFENDER])


def _offence(node: NodeRun, record: Record, faults: list[tuple[str, Event]], limit: Limit) -> str:
    is_new = is_another_machine(node, record)
    faults = [(where, fault) for where, fault in faults if fault.gpus or not is_new]
    count = len(against(node.name, gpu_ids(node) or ({} if is_new else record.gpus), faults))
    if limit.is_exceeded_by(count):
        return f"It has had {limit.tally(count)}, and fleet_max_faults allows {limit.most}."
    marker = node.member.marker or Marker.parse(node.member.lifted)
    is_held = record.held or (marker and REPEAT_OFFENDER in marker.flags)
    return "It was over fleet_max_faults, and nobody has cleared that." * bool(is_held and not is_new)
