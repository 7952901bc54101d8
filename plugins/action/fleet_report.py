# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..plugin_utils._action import FleetAction
from ..plugin_utils._fleet import report
from ..plugin_utils._fleet import run as runs


class ActionModule(FleetAction):
    argument_spec = {}

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        run = runs.load()
        report.conclude(run)
        Display().display(f"\n{report.summary(run)}\n\n".replace("\n\n\n", ""))
        problems = report.failures(run)
        result: dict[str, Any] = {"changed": False}
        try:
            if run.report_dir:
                result["report"] = report.write(run)
                Display().display(f"Report: {result['report']}")
        except OSError as error:
            problems.append(f"The report could not be written: {error}.")
        if problems:
            return {"failed": True, "msg": "\n".join(problems)}
        return result
