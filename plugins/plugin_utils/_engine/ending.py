"""Ends a run with its summary and its reports, also when Ansible gives up before the last play."""

from __future__ import annotations

import atexit
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ...module_utils._errors import FleetError
from ...module_utils._text import printable
from .._action import FleetAction
from .._voice import metrics, notifications
from . import plans, report, reports_folder
from . import run as runs
from .context import SECRET, Context
from .run import Run
from .summary import summary

CUT_SHORT = (
    "The run ended before its last step: it was interrupted, or lost every host of a step. Closed nodes stay closed."
    " Run again."
)
_LABELS = {"report": "Report: ", "page": "Page:   ", "plan": "To apply this plan, run again with -e fleet_plan="}
# In ansible-playbook's own process, which has no task to ask for the URLs when it exits.
_variables_at_exit = Context({}, defaultdict(dict), {})


def end(
    run: Run, with_diffs: bool, variables: Mapping[str, Any], action: FleetAction | None = None
) -> tuple[list[str], dict[str, str]]:
    """Return what failed, and the paths that were written."""

    def context() -> Context:
        return Context.of_task(action, only=[SECRET]) if action else _variables_at_exit

    last = variables.get("_fleet", {})
    if "cohort" not in last and "msg" in last and (run.chores or run.next_steps()):  # Ansible could not start it.
        run.stop(FleetError(f"{run.controller['host']}: {last['msg']}", "Fix that, then run again."))
    plan = plans.make(run) if plans.can_be_applied(run) else None
    notifications.before_conclusion(run, context)
    report.conclude(run)
    notifications.after_conclusion(run, context)
    metrics.end(run, not report.failures(run))
    # A playbook goes on to list its failures. A role fails each host with its own, unless the run has an error.
    if said := summary(run, with_diffs, with_causes=bool(run.batch and run.error)):
        Display().display(f"\n{said}")
    problems, paths = report.failures(run), {}
    try:
        paths = report.write(run, plan) if run.report_dir and not run.is_uneventful else {}
    except OSError as error:
        problems.append(f"The report could not be written: {error}.")
    reports_folder.prune(run)
    run.artifacts, run.reported = report.artifacts(run, problems, summary(run), plan), True
    if paths:
        Display().display("\n".join(f"{_LABELS[kind]}{path}" for kind, path in paths.items()))
    return problems, paths


def show_failures(problems: list[str]) -> None:
    """Not as a task's message, which Ansible would print twice and as JSON."""
    Display().display(printable("".join(f"\nFAILED: {problem}" for problem in problems)), color=constants.COLOR_ERROR)


@lru_cache
def end_at_exit() -> None:
    """When a play loses all its hosts, no later play runs. Only ansible-playbook's own process is left to report."""
    atexit.register(_end_unreported)


def keep_for_exit(run: Run, variables: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
    if notifications.is_on(run) and "hostvars" in variables:
        _variables_at_exit.hostvars = variables["hostvars"]
        with suppress(AnsibleError):  # It may need a host's variables, and then those have it.
            _variables_at_exit.play_vars = {SECRET: template(variables[SECRET])} if SECRET in variables else {}
        notifications.load_ahead(run, _variables_at_exit)


def _end_unreported() -> None:
    run = runs.load() if runs.has_begun() else None
    if run is None or run.reported:
        return
    run.add_error(CUT_SHORT)
    problems, _paths = end(run, True, {})
    show_failures(problems)
    # Ansible may be about to exit with 0. Its own clean-up would have come after this.
    shutil.rmtree(constants.DEFAULT_LOCAL_TMP, ignore_errors=True)
    sys.stdout.flush()
    os._exit(2)
