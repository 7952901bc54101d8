# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils import _following
from ..plugin_utils._action import FleetAction


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        seconds = _following.timeout(options.get("timeout", 600), "timeout")
        return _following.run(self, "paictl", {**options, "timeout": seconds})
