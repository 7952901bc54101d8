"""The playbook and the role preflight: check any machines, with no cluster."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from .._engine import gate
from .._engine.inventory import NEW_NODES
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.steps import route
from .._engine.workflow import Groups, Workflow
from .._needs import Needs


class Preflight(Workflow):
    selects_by_facts = True
    changes_nodes = has_plans = False

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(cluster=False)

    def unnamed(self, run: Run, given: Mapping[str, Any], groups: Groups) -> list[str]:
        return list(run.limit or groups.get(NEW_NODES) or run.inventory or ["localhost"])

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        self.route_stranger(planner, node)

    def route_stranger(self, planner: Planner, node: NodeRun) -> None:
        if not node.host:
            raise FleetError(f"The inventory has no host {node.name}.", "Add it, or correct the name.")
        node.steps, node.outcome = route(planner.run, node, "discover", "preflight", "compare"), "passed"

    def conclude(self, run: Run) -> None:
        gate.save_baseline(run)
