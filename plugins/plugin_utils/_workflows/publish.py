"""publish_capabilities: write what each member can do where its scheduler looks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._fleet.member import Member
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.steps import route
from .._engine.workflow import Workflow
from .._needs import Needs


class Publish(Workflow):
    has_a_default = selects_by_facts = True
    changes_nodes = False

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(takes_all=True, publishes=True)

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        if not node.host:
            node.fail("It is not in the inventory, so its devices cannot be read.", "Add it to the inventory.")
        elif member.intent == "removing":
            node.finish("unchanged", "being removed")
        else:
            node.steps = route(planner.run, node, "discover", "plan_publish", "plan_placement", "publish", "offer")

    def peers_to_update(self, run: Run, peers: Mapping[str, Any]) -> Mapping[str, Any]:
        return peers
