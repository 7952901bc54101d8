# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._errors import still_naming
from ..plugin_utils import _duration, _hostlist
from ..plugin_utils._action import FleetAction, operator
from ..plugin_utils._waiting import require_empty, wait_until_empty


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        names = _hostlist.typed(options.get("nodes") or [])
        seconds = _duration.seconds(options.get("timeout", 3600), "timeout")
        result = self.require("slurm_drain", {"actor": operator(self.task_vars), **options, "nodes": names})
        waits = boolean(options.get("wait", True)) and options.get("state") != "resumed" and not self._task.check_mode
        if waits and result["busy"]:
            with still_naming(result["disturbed"]):
                found = wait_until_empty(self, "slurm_wait", {"nodes": names, "prefix": options.get("prefix")}, seconds)
            result.update(found, changed=result["changed"])
            require_empty(result, seconds)
        return result
