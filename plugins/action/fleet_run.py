# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A run's own tasks, which one host does for all: its beginning, its batch steps and its end."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction
from ..plugin_utils._engine import ending, on_cluster, starting
from ..plugin_utils._engine import run as runs
from ..plugin_utils._engine.lead import Lead, Progress
from ..plugin_utils._engine.problem import SEE_THE_FAILURES
from ..plugin_utils._workflows import PLAYBOOKS


class ActionModule(FleetAction):
    argument_spec = {
        "do": {"required": True, "choices": ["begin", "pass", "round", "guard", "brief", "report"]},
        "workflow": {"choices": list(PLAYBOOKS)},
        "turn": {"type": "int"},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        if options["do"] == "begin":
            starting.start(self, options["workflow"])
            # As set_stats would. They tell of a failure, until the report replaces them.
            stats = {"data": runs.load().artifacts, "aggregate": False, "per_host": False}
            return {"changed": False, "ansible_stats": stats}
        with runs.editing() as run:
            if options["do"] == "report":
                return self._report(run)
            result = self._brief(run) if options["do"] == "brief" else self._lead(run, options)
        return {**result, "ansible_facts": self.facts} if self.facts else result

    def _report(self, run: runs.Run) -> dict[str, Any]:
        problems, paths = ending.end(run, not self._task.diff, self.task_vars, self)
        if not problems:
            return {"changed": False, **paths}
        ending.show_failures(problems)
        return {"failed": True, "msg": SEE_THE_FAILURES}

    def _lead(self, run: runs.Run, options: dict[str, Any]) -> dict[str, Any]:
        try:
            lead = Lead(self, run)
            return lead.guard(options["turn"]) if options["do"] == "guard" else lead.go_on(options["do"] == "pass")
        except Exception as error:
            run.stop(FleetError(f"The run broke off: {error}", "Closed nodes stay closed. Run again."))
            run.save()
            raise

    def _brief(self, run: runs.Run) -> dict[str, Any]:
        progress = Progress.of(run)
        return {"changed": False, "briefing": on_cluster.brief(run, progress.step, self, progress.briefed)}
