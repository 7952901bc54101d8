# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction
from ..plugin_utils._file_edit import edit
from ..plugin_utils._pai import layout

_MACHINE = {
    "hostname": {"type": "str", "required": True},
    "hostip": {"type": "str"},
    "machine_type": {"type": "str"},
    "accessip": {"type": "str"},
    "hostport": {"type": "int"},
}


class ActionModule(FleetAction):
    argument_spec = {
        "path": {"type": "str", "required": True},
        "machines": {"type": "list", "elements": "dict", "default": [], "options": _MACHINE},
        "skus": {"type": "dict", "default": {}},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "hived": {"type": "bool", "default": True},
        "backup": {"type": "bool", "default": True},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        machines = [layout.NewMachine(**machine) for machine in options["machines"] or []]
        removing = options["state"] == "absent"
        if not machines and (removing or not options["skus"]):
            raise FleetError("No machine is selected.", "Name at least one in machines.")

        def change(text: str) -> str:
            if removing:
                return layout.remove(text, (machine.hostname for machine in machines))
            return layout.add(text, machines, options["skus"], options["hived"])

        return edit(self, [options["path"]], change, options["backup"])
