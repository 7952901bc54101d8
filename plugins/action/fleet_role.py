# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a role does around its run, in the operator's own play."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction
from ..plugin_utils._engine import ending, in_a_play, starting
from ..plugin_utils._engine import run as runs
from ..plugin_utils._engine.context import Context
from ..plugin_utils._workflows import PLAYBOOKS

_LOCKSTEP = ("linear", "debug", "mitogen_linear")


class ActionModule(FleetAction):
    argument_spec = {
        "stage": {"required": True, "choices": ["enter", "begin", "end", "leave"]},
        "workflow": {"choices": list(PLAYBOOKS)},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        host = self.task_vars["inventory_hostname"]
        if options["stage"] == "enter":
            self._enter(host)
        elif options["stage"] == "begin":
            self._begin(host, options["workflow"])
        elif options["stage"] == "leave":
            if objection := in_a_play.objection(runs.load(), host):
                raise FleetError(objection)
        else:
            with runs.editing() as run:
                return self._end(run)
        return {"changed": False}

    def _enter(self, host: str) -> None:
        if (strategy := self._task.get_play().strategy).rpartition(".")[2] not in _LOCKSTEP:
            raise FleetError(f"The play's strategy is {strategy}.", "This role needs its hosts in step: use linear.")
        if "_fleet_ticket" in self.task_vars:
            raise FleetError("This role cannot run inside a hook.", "Use the module gpu_preflight there, or drop it.")
        if self._task.delegate_to:
            raise FleetError("This role acts on the play's own hosts.", "Drop delegate_to.")
        variables = Context.of_task(self).effective
        with runs.locked(), in_a_play.entering() as entered:
            entered[host] = variables

    def _begin(self, host: str, workflow: str) -> None:
        """The one task that tags cannot skip."""
        with runs.locked(), in_a_play.entering() as entered:
            if host in entered:
                order = {name: index for index, name in enumerate(self.task_vars["ansible_play_hosts_all"])}
                starting.start(self, workflow, dict(sorted(entered.items(), key=lambda one: order[one[0]])))
                entered.clear()
            run = runs.load() if runs.has_begun() else None
        if not (run and host in run.batch and not run.reported) and self._is_included():
            raise FleetError(
                "The play includes this role, and --tags leaves its tasks out.",
                "Use import_role, or give include_role the same tags under apply.",
            )

    def _is_included(self) -> bool:
        parent = self._task._parent
        while parent is not None and getattr(parent, "statically_loaded", True):
            parent = parent._parent
        return parent is not None

    def _end(self, run: runs.Run) -> dict[str, Any]:
        if not run.reported:
            _problems, paths = ending.end(run, not self._task.diff, self.task_vars, self)
            run.error = run.error or "The report could not be written. Check fleet_report_dir." * (not paths)
        return {"outcomes": {run.id: run.artifacts["gpufleet_outcome"]}}
