# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils import _hostlist
from ..plugin_utils._action import FleetAction


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        names = None if options.get("nodes") is None else _hostlist.typed(options["nodes"])
        return self.execute("slurm_node_info", {**options, "nodes": names})
