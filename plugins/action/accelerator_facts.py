# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._preflight.options import tidy
from ..plugin_utils._action import FleetAction
from ..plugin_utils._preflight.bindings import packed_pynvml


class ActionModule(FleetAction):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        return self.execute("accelerator_facts", {**tidy(options), "nvml_bindings": packed_pynvml()})
