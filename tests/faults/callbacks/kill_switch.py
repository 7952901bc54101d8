"""Numbers the steps that change something, and after the one that FAULT names runs its command or kills the run."""

import json
import os
import signal
import subprocess
import time
from multiprocessing import Value

from ansible.plugins.callback import CallbackBase
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import record
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.steps import STEPS


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "kill_switch"

    def __init__(self):
        super().__init__()
        self._changes, self._playbook, self._changed_task = Value("i"), os.getpid(), None
        on_cluster = record.on_cluster

        def counting(run, step, outcome, *rest):
            """Batch steps share a task, so they are counted in its process."""
            if outcome.changed and not step.startswith("plan_"):
                self._count(STEPS[step].title)
            on_cluster(run, step, outcome, *rest)

        record.on_cluster = counting

    def _count(self, name):
        self._changes.value += 1
        self._display.display(f"Change {self._changes.value} at {time.time():.2f}: {name}")
        after, command = json.loads(os.environ["FAULT"])
        if self._changes.value == after and command:
            subprocess.run(command, check=True)
        elif self._changes.value == after:
            os.kill(self._playbook, signal.SIGKILL)
            os.kill(os.getpid(), signal.SIGKILL)

    def v2_runner_on_ok(self, result):
        if result.is_changed() and not result._task.action.endswith("fleet_run"):
            self._changed_task = result.task_name.rpartition(" : ")[2]

    def v2_playbook_on_task_start(self, task, is_conditional):
        if name := self._changed_task:
            self._changed_task = None
            self._count(name)
