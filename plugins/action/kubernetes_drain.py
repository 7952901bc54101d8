# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._errors import FleetError, despite_failures
from ..module_utils._kubernetes import connection, eviction
from ..plugin_utils import _duration
from ..plugin_utils._action import FleetAction, node_names, operator
from ..plugin_utils._waiting import add_evictions, require_empty, wait_until_empty

_FOR_WAITING = {
    spelling
    for name, option in {**connection.ARGUMENT_SPEC, **eviction.ARGUMENT_SPEC}.items()
    for spelling in (name, *option.get("aliases", ()))
}


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        options = {"actor": operator(self.task_vars), **options, "nodes": node_names(options)}
        seconds = _duration.seconds(options.get("timeout", 3600), "timeout")
        result = despite_failures(lambda: self.require("kubernetes_drain", options))
        waits = boolean(options.get("wait", True)) and result["busy"] and not self._task.check_mode
        if waits:
            shared = {name: value for name, value in options.items() if name in _FOR_WAITING}
            names = [name for name in options["nodes"] if name not in result["failures"]]
            try:
                found = wait_until_empty(self, "kubernetes_wait", {**shared, "nodes": names}, seconds)
            except FleetError as error:
                add_evictions(result, {"evicted": [], "disturbed": {}, **error.result})
                error.result.update(evicted=result["evicted"], disturbed=result["disturbed"])
                error.result["changed"] = result["changed"] or bool(result["evicted"])
                raise
            result["busy"], result["changed"] = found["busy"], result["changed"] or found["changed"]
            add_evictions(result, found)
            result["failures"].update(found["failures"])
        if waits or result["failures"]:
            require_empty(result, seconds)
        return result
