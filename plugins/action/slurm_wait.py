# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils import _duration, _hostlist
from ..plugin_utils._action import FleetAction
from ..plugin_utils._waiting import wait_until_empty


class ActionModule(FleetAction):
    argument_spec = {
        "nodes": {"type": "raw", "required": True},
        "timeout": {"type": "raw", "default": 3600},
        "prefix": {"type": "str"},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        seconds = 0 if self._task.check_mode else _duration.seconds(options["timeout"], "timeout")
        return wait_until_empty(self, "slurm_wait", {**options, "nodes": _hostlist.typed(options["nodes"])}, seconds)
