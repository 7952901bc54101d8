# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Ansible's usual output, less the workflows' bookkeeping
description:
  - Leaves out steps that have no work and the tasks that only keep a run's books, and shows a failed step's message
    without the rest of its result. Other playbooks look as they always do, and so does everything with C(-v).
  - The clone's C(ansible.cfg) turns it on. Elsewhere, set C(stdout_callback = gpufleet.cluster.brief).
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
"""

from typing import Any

from ansible import constants
from ansible.plugins.callback.default import CallbackModule as DefaultCallback

from ..plugin_utils._engine.problem import SEE_THE_FAILURES

_OURS = "gpufleet.cluster."
_BOOKKEEPING = (f"{_OURS}fleet_run", f"{_OURS}fleet_role")


def _is_in_our_role(task: Any) -> bool:
    return bool(task._role and task._role.get_name() == f"{_OURS}fleet")


class CallbackModule(DefaultCallback):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "gpufleet.cluster.brief"

    _in_step = False

    def _brief(self, task: Any) -> bool:
        return not self._display.verbosity and (self._in_step or task.action in _BOOKKEEPING or _is_in_our_role(task))

    def _is_bookkeeping(self, task: Any) -> bool:
        quiet = (*_BOOKKEEPING, "ansible.builtin.include_", "ansible.builtin.meta", "ansible.builtin.set_stats")
        only_notes = task.action == f"{_OURS}fleet_step" and "result" in task.args
        return self._brief(task) and (only_notes or task.action.startswith(quiet))

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._in_step = "_fleet_play" in play.get_vars()
        if self._in_step and not self._display.verbosity:
            self._play = play
        else:
            super().v2_playbook_on_play_start(play)

    def v2_playbook_on_no_hosts_matched(self) -> None:
        if not self._in_step or self._display.verbosity:
            super().v2_playbook_on_no_hosts_matched()

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if not self._is_bookkeeping(task):
            super().v2_playbook_on_task_start(task, is_conditional)

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if not self._is_bookkeeping(included_file._task):
            super().v2_playbook_on_include(included_file)

    def v2_runner_on_ok(self, result: Any) -> None:
        if not self._is_bookkeeping(result._task):
            super().v2_runner_on_ok(result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        if not self._brief(result._task):
            super().v2_runner_on_skipped(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        task, message = result._task, result._result.get("msg")
        if not (message and self._brief(task) and task.action.startswith(_OURS)):
            super().v2_runner_on_failed(result, ignore_errors)
        elif self._is_bookkeeping(task):
            if not str(message).endswith(SEE_THE_FAILURES):
                self._display.display(f"\nFAILED: {message}", color=constants.COLOR_ERROR)
        else:
            if self._last_task_banner != task._uuid:
                self._print_task_banner(task)
            self._display.display(f"failed: [{self.host_label(result)}] {message}", color=constants.COLOR_ERROR)
