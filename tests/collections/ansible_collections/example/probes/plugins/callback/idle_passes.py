"""Puts IDLE_PASSES passes with no round before a run's work, as a roll with that many would take minutes."""

import os
from pathlib import Path

from ansible.plugins.callback import CallbackBase
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.lead import Lead

next_round = Lead._next_round


def after_idling(lead, begins_pass):
    depth, task = 0, lead._action._task
    while task := task._parent:
        depth += task.__class__.__name__ == "TaskInclude" and not task.statically_loaded
    with Path(os.environ["STANDIN_HOSTS"], "depths").open("a") as file:
        print(lead._progress.passes, depth, file=file)
    is_idle = lead._progress.passes <= int(os.environ["IDLE_PASSES"]) and "survey" not in lead._run.chores
    return {"cohort": {}} if is_idle else next_round(lead, begins_pass)


class CallbackModule(CallbackBase):
    """It is loaded before the workers are forked."""

    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "example.probes.idle_passes"

    def v2_playbook_on_start(self, playbook):
        Lead._next_round = after_idling
