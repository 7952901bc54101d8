# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..plugin_utils._action import FleetAction
from ..plugin_utils._engine import ending
from ..plugin_utils._engine import run as runs


class ActionModule(FleetAction):
    argument_spec = {}

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        with runs.editing() as run:
            problems, paths = ending.end(run, with_diffs=not self._task.diff)  # With --diff, Ansible has shown them.
        return {"failed": True, "msg": "\n".join(problems)} if problems else {"changed": False, **paths}
