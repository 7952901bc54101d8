# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host's own task: it does what its ticket says, and leaves a reply for the run."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction
from ..plugin_utils._engine import tickets
from ..plugin_utils._engine.on_hosts import HostWork
from ..plugin_utils._engine.problem import SEE_THE_SUMMARY, as_result, problem_of
from ..plugin_utils._engine.steps import STEPS
from ..plugin_utils._waiting import heartbeat


class ActionModule(FleetAction):
    # `result` is that of tasks which have done the step, or have failed to.
    argument_spec = {"host": {"type": "str"}, "result": {"type": "dict"}}

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        host = options["host"] or self.task_vars["inventory_hostname"]
        ticket = tickets.read("ticket", host, keep=True)
        if ticket is None or tickets.read("reply", host, keep=True) is not None:
            return {"skipped": True, "changed": False}
        if options["result"] is not None:
            tickets.write("reply", host, [options["result"]])
            return {"changed": False}
        work, results = HostWork(self, tickets.shared(), ticket), []
        shown: dict[str, Any] = {"changed": False}
        for step in ticket["steps"]:
            try:
                with heartbeat(f"{STEPS[step].title}: {host}"):
                    results.append(work.perform(step))
            except (AnsibleConnectionFailure, FleetError) as error:
                results.append(as_result(error))
            if problem := problem_of(step, results[-1]):
                shown.update(failed=True, msg=" ".join(problem.values()) if Display().verbosity else SEE_THE_SUMMARY)
                break
            if STEPS[step].changes or (self.is_planning and step == "plan_placement"):
                shown["changed"] |= bool(results[-1].get("changed"))
                shown.update({"diff": results[-1]["diff"]} if self._task.diff and "diff" in results[-1] else {})
        tickets.write("reply", host, results)
        # Ansible prints a failed task's whole result, and keeps none of its facts.
        return {**shown, "ansible_facts": self.facts} if self.facts and "failed" not in shown else shown
