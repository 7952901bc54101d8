# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction, in_check_mode, operator
from ..plugin_utils._engine import roles
from ..plugin_utils._engine.context import Context
from ..plugin_utils._engine.inventory import Inventory, short
from ..plugin_utils._engine.settings import read as read_settings
from ..plugin_utils._slurm import overview
from ..plugin_utils._slurm.state import State


class ActionModule(FleetAction):
    argument_spec = {"settings": {"type": "dict", "required": True}, "overview": {"type": "bool", "default": False}}

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        settings = options["settings"]
        if options["overview"] or self._task.check_mode:
            state, settled = State.read(self, settings, files=options["overview"]), False
        else:
            state, settled = self._read_settled(settings)
        facts, obstacles = self._describe(state) if options["overview"] else ({}, [])
        cluster = state.cluster
        peers, notes = state.sort_out(cluster["pending"]["behind"])
        return {
            "changed": settled,
            "cluster": {name: value for name, value in cluster.items() if name != "pending"},
            "members": state.nodes,
            "protected": {controller["name"]: "a Slurm controller" for controller in cluster["controllers"]},
            "departed": cluster["pending"]["departed"],
            "peers": peers,
            "notes": [] if options["overview"] else notes,
            "facts": facts,
            "obstacles": obstacles,
        }

    def _describe(self, state: State) -> tuple[dict[str, str], list[str]]:
        settings, context, members = state.settings, Context.of_task(self), Inventory(state.nodes)
        inventory = context.groups.get(settings["cluster_group"] or "all", [])
        candidates = {
            short(host): read_settings(roles.spec("slurm", roles.HOST), *context.layers(host))
            for host in sorted(set(settings["new_nodes"]).intersection(inventory))
            if not members.host(host)
        }
        facts, obstacles = overview.describe(state, inventory, candidates)
        job = {
            "nodes": list(state.nodes),
            "command": "true",
            "user": settings["smoke_user"],
            "arguments": settings["slurm_smoke_args"],
            "timeout": settings["smoke_timeout"],
        }
        try:
            with in_check_mode(self):
                self.require("slurm_smoke_test", {**job, "prefix": settings["slurm_prefix"]})
        except FleetError as error:
            obstacles.append(f"add_nodes, resume_nodes and repair_nodes: {error}")
        return facts, obstacles

    def _read_settled(self, settings: dict[str, Any]) -> tuple[State, bool]:
        """Wait for the lock if it is held, and settle what a killed run left, before anything is planned."""
        try:
            state = State.read(self, settings)
            if not (state.cluster["lock_holder"] or state.cluster["pending"]["reload"]):
                return state, False
        except FleetError as error:
            if not error.result.get("pending", {}).get("reload"):
                raise
        options = {"prefix": settings["slurm_prefix"], "lock_timeout": settings["lock_timeout"]}
        settled = self.require("slurm_reconfigure", {**options, "actor": operator(self.task_vars)})
        return State.read(self, settings), settled["changed"]
