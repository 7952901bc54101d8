# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._slurm.model import no_such_nodes
from ..plugin_utils import _duration
from ..plugin_utils._action import FleetAction, node_names
from ..plugin_utils._waiting import wait_until_empty


class ActionModule(FleetAction):
    argument_spec = {
        "nodes": {"type": "raw", "required": True},
        "timeout": {"type": "raw", "default": 3600},
        "prefix": {"type": "str"},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        seconds = 0 if self._task.check_mode else _duration.seconds(options["timeout"], "timeout")
        look = {**options, "nodes": node_names(options)}
        # A workflow has checked its names before. A task's may be misspelt.
        first = self.require("slurm_wait", {**look, "timeout": 0})
        if unknown := [name for name, why in first["failures"].items() if why["found"] == "gone"]:
            raise no_such_nodes(unknown)
        return wait_until_empty(self, "slurm_wait", look, seconds) if first["busy"] and seconds else first
