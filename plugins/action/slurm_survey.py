# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction, operator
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
        facts, obstacles = overview.describe(state) if options["overview"] else ({}, [])
        cluster = state.cluster
        peers, notes = state.sort_out(cluster["pending"]["behind"])
        return {
            "changed": settled,
            "cluster": {name: value for name, value in cluster.items() if name != "pending"},
            "members": state.nodes,
            "protected": {controller["name"]: "a Slurm controller" for controller in cluster["controllers"]},
            "departed": cluster["pending"]["departed"],
            "peers": peers,
            "notes": [] if options["overview"] else [*state.warnings(), *notes],
            "facts": facts,
            "obstacles": obstacles,
        }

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
