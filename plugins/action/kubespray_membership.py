# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction
from ..plugin_utils._kubespray.membership import Membership


class ActionModule(FleetAction):
    argument_spec = {
        "settings": {"type": "dict", "required": True},
        "cluster": {"type": "dict", "required": True},
        "join": {"type": "dict", "default": {}},
        "leave": {"type": "list", "elements": "str", "default": []},
        "drain_check": {"type": "dict", "default": {}},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        membership, planning = (
            Membership(self, options["settings"], options["cluster"]["kubespray"]),
            self._task.check_mode,
        )
        if options["join"]:
            return membership.plan_join(options["join"]) if planning else membership.join(options["join"])
        if not planning:
            return membership.leave(options["leave"])
        checked = options["drain_check"]
        if checked.get("failed") and not checked.get("failures"):
            raise FleetError(checked["msg"])
        return membership.plan_leave(options["leave"], checked.get("failures", {}))
