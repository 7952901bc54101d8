# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._kubespray.playbooks import check_names
from ..plugin_utils import _following
from ..plugin_utils._action import FleetAction, node_names


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        names = node_names(options)
        check_names(names)
        seconds = _following.timeout(options.get("timeout", 3600), "timeout")
        return _following.run(self, "kubespray", {**options, "nodes": names, "timeout": seconds})
