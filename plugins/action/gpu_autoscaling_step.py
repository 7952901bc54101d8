# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction
from ..plugin_utils._autoscaling import outcome, settings
from ..plugin_utils._autoscaling.runner import Runner
from ..plugin_utils._autoscaling.workflow import Autoscaling
from ..plugin_utils._kubernetes import connection


class ActionModule(FleetAction):
    argument_spec = {
        "step": {"type": "str", "choices": ["settings", "apply", "report", "fail"], "required": True},
        "given": {"type": "dict", "default": {}},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        given = options["given"]
        if options["step"] == "settings":
            return self._settings()
        if options["step"] == "apply":
            chosen = given["settings"]
            runner = Runner.of(self, connection(chosen), chosen["timeout"])
            found = Autoscaling(runner, chosen).run()
            return {"changed": found["changed"], "diff": runner.diff, "outcome": found}
        if options["step"] == "fail":
            raise FleetError(given["outcome"]["error"])
        # With no outcome, Ansible itself has failed the step before.
        found = given.get("outcome") or self._refusal(FleetError(str(given.get("msg"))))
        Display().display(f"\n{outcome.summary(found)}\n")
        return {"changed": False, "outcome": found, "notice": outcome.notice(found)}

    def _refusal(self, error: FleetError) -> dict[str, Any]:
        return outcome.describe(Runner.of(self, {}, 0), "", {}, error)

    def _settings(self) -> dict[str, Any]:
        try:
            settings.refuse_mistakes(self.task_vars)
            return {"changed": False, "settings": settings.read(self._variables())}
        except FleetError as error:
            failure = error
        except AnsibleError as error:
            failure = FleetError(f"A variable cannot be worked out: {error}.", "Correct it.")
        return {"changed": False, "outcome": self._refusal(failure)}

    def _variables(self) -> dict[str, Any]:
        variables, names = self.task_vars, settings.names()
        self.drop_unanswered(names)
        own = variables["hostvars"][variables["inventory_hostname"]]
        seen = {name: self._templar.template(variables[name]) for name in names if name in variables}
        # hostvars lacks what is set on the play.
        on_top = {name: value for name, value in seen.items() if name not in own or own[name] != value}
        inventory = set(variables["groups"]["all"])
        hosts = [host for host in variables["ansible_play_hosts_all"] if host in inventory] or ["localhost"]
        return settings.gather(on_top, variables["hostvars"], hosts)
