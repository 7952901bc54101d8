# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils._action import FleetAction
from ..plugin_utils._engine import starting
from ..plugin_utils._workflows import PLAYBOOKS


class ActionModule(FleetAction):
    argument_spec = {"workflow": {"required": True, "choices": list(PLAYBOOKS)}}

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        starting.start(self, options["workflow"]).save()
        return {"changed": False}
