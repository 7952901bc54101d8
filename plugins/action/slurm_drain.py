# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._errors import FleetError
from ..module_utils._fleet.member import describe_jobs
from ..module_utils._text import some
from ..plugin_utils import _duration, _hostlist
from ..plugin_utils._action import FleetAction, operator
from ..plugin_utils._slurm.waiting import wait_until_empty


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        names = _hostlist.typed(options.get("nodes") or [])
        seconds = _duration.seconds(options.get("timeout", 3600), "timeout")
        result = self.require("slurm_drain", {"actor": operator(self.task_vars), **options, "nodes": names})
        waits = boolean(options.get("wait", True)) and options.get("state") != "resumed" and not self._task.check_mode
        if waits and result["busy"]:
            result.update(wait_until_empty(self, names, seconds, options.get("prefix")))
            if result["failures"]:
                raise FleetError.for_nodes(**result)
            if result["busy"]:
                jobs = describe_jobs(job for found in result["busy"].values() for job in found)
                raise FleetError(
                    f"After {seconds} s, {some(result['busy'])} still runs {jobs}.",
                    "The nodes stay closed. Run again, with a longer timeout if need be.",
                    **result,
                )
        return result
