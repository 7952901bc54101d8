# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils._action import FleetAction
from ..plugin_utils._placement import with_secrets


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        return self.require("placement_candidate_info", with_secrets(options))
