# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils._action import FleetAction
from ..plugin_utils._preflight.bindings import packed_pynvml


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        bindings = packed_pynvml() if options.get("work") or options.get("describe") else None
        return self.execute("fleet_machine", {**options, "nvml_bindings": bindings})
