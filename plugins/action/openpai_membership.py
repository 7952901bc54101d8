# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils._action import FleetAction, retry_on_conflict
from ..plugin_utils._pai.membership import Membership


class ActionModule(FleetAction):
    argument_spec = {
        "settings": {"type": "dict", "required": True},
        "candidates": {"type": "dict", "required": True},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        change = Membership.enroll if options["state"] == "present" else Membership.withdraw
        return retry_on_conflict(lambda: change(Membership(self, options["settings"]), options["candidates"]))
