# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._errors import FleetError
from ..plugin_utils._engine import gate, steps
from ..plugin_utils._engine import run as runs
from . import gpu_preflight


class ActionModule(gpu_preflight.ActionModule):
    argument_spec = {"options": {"type": "dict", "required": True}}

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        result = super().act({**options["options"], "fail_on": "never"})
        if result.get("failed"):
            return result
        with runs.editing() as run:
            node = steps.node_on(run, "preflight", self.task_vars["inventory_hostname"])
            if node is None:
                raise FleetError("This host is not due for a preflight.", "Use gpu_preflight in your own tasks.")
            node.gpus, node.profile = result["gpus"], result["profile"]
            runs.keep_checks(run, node, result["checks"])
        if found := gate.objection(node):
            raise FleetError(**found)
        return {"changed": False, "verdict": result["verdict"]}
