"""history: show what has happened to each node, the worst first. It reaches no node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.marker import REPEAT_OFFENDER
from ...module_utils._fleet.member import Member
from .._engine import clock
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.selection import Selection
from .._engine.workflow import Source, Workflow
from .._history import evidence, store
from .._history.book import FAULT, Event, Record, against
from .._history.limit import Limit
from .._history.offenders import OFFENDER, WAY_OUT
from .._needs import Needs
from ..platform import Survey


class History(Workflow):
    changes_nodes = has_plans = False

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(overview=True)

    def reads_hosts(self, run: Run) -> bool:
        return False

    def read(self, run: Run, source: Source) -> Survey:
        survey, limit = source.survey(), Limit.of(run)
        try:
            book = store.read(source.platform.scheduler)
        except FleetError as error:
            raise FleetError(f"The history cannot be read. {error.cause}", error.remedy) from None
        survey.facts, survey.obstacles = {}, []
        survey.notes = ["The history has no event yet."] * (not any(r.events for r in book.records.values()))
        counting = book.faults(limit.since)
        for name in {*book.records, *survey.members}:
            record = book.of(name)
            faults = [fault for _where, fault in against(name, record.gpus, counting)]
            row = _row(record, faults, survey.members.get(name), limit)
            if record.events or faults or row["outcome"] == OFFENDER:
                survey.node_facts[name] = {
                    "row": {**row, "events": evidence.event_lines(book, name) if run.nodes else []}
                }
        return survey

    def pick(self, selection: Selection) -> list[str]:
        known = [name for name, facts in selection.survey.node_facts.items() if "row" in facts]
        pool = {member.name for member in selection.pool()} if selection.run.settings["group"] else set(known)
        return [name for name in known if name in pool and selection.is_allowed(name)]

    def typos(self, selection: Selection, strangers: list[NodeRun]) -> list[NodeRun]:
        return [node for node in strangers if not (node.host or node.name in selection.survey.node_facts)]

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        self.route_stranger(planner, node)

    def route_stranger(self, planner: Planner, node: NodeRun) -> None:
        row = _row_of(planner, node)
        node.finish(row.get("outcome", "sound"), row.get("detail", "no event"), row.get("remedy", ""))
        if row.get("events"):
            planner.run.note("\n".join([f"Events of {node.name}:", *row["events"]]))

    def after_planning(self, planner: Planner) -> None:
        by_name = sorted(planner.run.nodes.values(), key=lambda node: (len(node.name), node.name))
        ranked = sorted(by_name, key=lambda node: _row_of(planner, node).get("rank", []), reverse=True)
        planner.run.nodes = {node.name: node for node in ranked}


def _row_of(planner: Planner, node: NodeRun) -> dict[str, Any]:
    return dict(planner.survey.node_facts.get(node.name, {}).get("row", {}))


def _row(record: Record, faults: list[Event], member: Member | None, limit: Limit) -> dict[str, Any]:
    is_offender = bool(record.held or limit.is_exceeded_by(len(faults)) or (member and member.flagged(REPEAT_OFFENDER)))
    ever = sum(event.kind == FAULT for event in record.events)
    said = [f"{limit.tally(len(faults))}, {ever} on its record", *["no member now"] * (member is None)]
    for last in (faults or record.events)[-1:]:
        said.append(f"last: {clock.text(last.at)}, {last.kind}, {last.text}")
    return {
        "outcome": OFFENDER if is_offender else "faulty" if faults else "sound",
        "detail": "; ".join(said),
        "remedy": WAY_OUT * bool(is_offender and member and not member.open),
        "rank": [is_offender, len(faults), ever, faults[-1].at if faults else 0],
    }
