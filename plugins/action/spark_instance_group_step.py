# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction
from ..plugin_utils._conductor import outcome, variables
from ..plugin_utils._conductor.rollout import Rollout


class ActionModule(FleetAction):
    argument_spec = {
        "step": {"type": "str", "required": True, "choices": ["begin", "plan", "apply", "report"]},
        "run": {"type": "dict", "default": {}},
        "checks": {"type": "list", "elements": "dict", "default": []},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        run = outcome.Run(**{"check_mode": bool(self._task.check_mode), **options["run"]})
        if options["step"] == "report":
            Display().display(f"\n{run.summary()}\n")
            return {"changed": False, "failed": bool(run.problems), "msg": "\n".join(run.problems)}
        diffs: list[dict[str, str]] = []
        try:
            diffs = [] if run.problems else self._take(options, run)
        except FleetError as error:
            run.error = str(error)
        except AnsibleError as error:  # Such as an undefined variable, or an unreachable management host.
            run.error = f"{run.controller}: {error}" if options["step"] != "begin" else str(error)
        changed = options["step"] == "apply" and run.changed
        return {"changed": changed, "run": vars(run), "artifacts": run.artifacts(), "diff": diffs}

    def _take(self, options: dict[str, Any], run: outcome.Run) -> list[dict[str, str]]:
        self.drop_unanswered([*variables.NAMES, *variables.SHARED])
        layers = variables.Layers(self.task_vars, self._templar.template)
        if options["step"] == "begin":
            run.controller, run.witness = layers.find_controller()
        rollout = Rollout(run, variables.read(layers.of(run.controller, run.witness)), self, Display().display)
        if options["step"] == "plan":
            rollout.plan(self.task_vars["groups"]["all"], layers.limit())
        return rollout.apply(options["checks"]) if options["step"] == "apply" else []
