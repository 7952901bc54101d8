# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils._action import FleetAction
from ..plugin_utils._engine import run as runs
from ..plugin_utils._engine.context import Context
from ..plugin_utils._engine.record import READS_CLUSTER, record
from ..plugin_utils._engine.steps import STEPS


class ActionModule(FleetAction):
    argument_spec = {"step": {"required": True, "choices": list(STEPS)}, "result": {"type": "dict", "required": True}}

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        step = options["step"]
        context = Context.of_task(self) if step in READS_CLUSTER else None
        with runs.editing() as run:
            record(run, step, self.task_vars["inventory_hostname"], options["result"], context)
        return {"changed": False}
