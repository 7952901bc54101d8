"""Makes a run from the task that starts it."""

from __future__ import annotations

from ...module_utils._errors import FleetError
from .._action import FleetAction, operator
from .._voice import preparing
from . import in_a_play, report, settings, site_tasks, slices, tickets
from .begin import begin
from .context import Context
from .ending import CUT_SHORT
from .on_cluster import platform_of
from .run import Run, now


def start(action: FleetAction, workflow: str, entered: in_a_play.Entered | None = None) -> None:
    """For a role, on the hosts that have entered it. Whatever is wrong becomes the run's error."""
    variables = action.task_vars
    inventory = list(variables["groups"]["all"])
    # The play also holds the implicit localhost, so that it runs with no inventory.
    known = set(inventory)
    in_play = [host for host in variables["ansible_play_hosts_all"] if host in known]
    run = Run(
        workflow=workflow,
        started=now(),
        actor=operator(variables),
        check_mode=bool(action._task.check_mode),
        anchor=variables["inventory_hostname"],
        inventory=inventory,
        limit=in_play or ["localhost"] if variables.get("ansible_limit") and not entered else None,
        batch=list(entered or ()),
    )
    context = None
    try:
        context = Context.of_task(action)
        settings.refuse_mistakes({**variables, **context.play_vars})
        if entered:
            in_a_play.select(run, context, entered)
        slices.take(run, variables)
        begin(run, context, lambda run: platform_of(run, action))
        site_tasks.refuse_missing_roles(run, action)
    except FleetError as error:
        run.stop(error)
    context = context or Context.of_task(action, only=preparing.VARIABLES)
    preparing.prepare(run, context, variables, lambda run: platform_of(run, action))
    if run.is_stopped:
        run.nodes.clear()
    # The report replaces these, unless Ansible gives up before it.
    run.artifacts = report.artifacts(run, [CUT_SHORT], "", None)
    tickets.share(run)
    run.save()
