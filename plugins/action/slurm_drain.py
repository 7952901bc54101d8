# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

import time
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._errors import FleetError, despite_failures, raise_failures, still_naming
from ..plugin_utils import _duration, _hostlist
from ..plugin_utils._action import FleetAction, operator
from ..plugin_utils._waiting import require_empty, show_progress, wait_until_empty

_PROGRESS_SECONDS = 60


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        names = _hostlist.typed(options.get("nodes") or [])
        seconds = _duration.seconds(options.get("timeout", 3600), "timeout")
        options = {"actor": operator(self.task_vars), **options, "nodes": names}
        waits = boolean(options.get("wait", True)) and not self._task.check_mode
        if options.get("state") == "resumed":
            return _resume(self, options, seconds if waits else 0)
        result = self.require("slurm_drain", options)
        if waits and result["busy"]:
            with still_naming(result["disturbed"]):
                found = wait_until_empty(self, "slurm_wait", {"nodes": names, "prefix": options.get("prefix")}, seconds)
            result.update(found, changed=result["changed"])
            require_empty(result, seconds)
        return result


def _resume(action: FleetAction, options: dict[str, Any], seconds: int) -> dict[str, Any]:
    """A node that a health check has failed is tried again once that has had its next turn."""
    result = despite_failures(lambda: action.require("slurm_drain", options))
    doubts = {name: left for name, left in result.pop("doubts", {}).items() if 0 < left <= seconds}
    if not doubts:
        return raise_failures(result)
    for left in range(max(doubts.values()), 0, -_PROGRESS_SECONDS):
        show_progress(dict.fromkeys(doubts, "the health check, which may still fail it"), left)
        time.sleep(min(left, _PROGRESS_SECONDS))
    others = {name: why for name, why in result["failures"].items() if name not in doubts}
    try:
        later = despite_failures(lambda: action.require("slurm_drain", {**options, "nodes": list(doubts)}))
    except FleetError as error:
        return raise_failures({**result, "failures": {**others, **dict.fromkeys(doubts, error.as_failure())}})
    result.update(
        changed=result["changed"] or later["changed"],
        changed_nodes=result["changed_nodes"] + later["changed_nodes"],
        failures={**others, **later["failures"]},
        diff={side: text + later["diff"][side] for side, text in result["diff"].items()},
    )
    return raise_failures(result)
