"""Keeps fleet_metrics_file up to date. A state is written as it is seen, so a long run brings back no old one."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from pathlib import Path

from ...module_utils._fleet.marker import intent_of
from ...module_utils._fleet.member import Member
from .._engine import clock, cost, plans
from .._engine.run import NodeRun, Run
from .._engine.steps import STEPS
from ..platform import Outcome, Survey
from . import events, textfile
from .textfile import BRAKED, CHECK, CLOSED, CLUSTER, DURATION, ENDED, IDLE, STATE, SUCCESS, Metric, Series

_OPEN, _DORMANT, _GONE = "open", "dormant", ""
_HOUR = 3600


def prepare(run: Run, given: str) -> None:
    if given and (path := textfile.checked_path(given)) and not run.check_mode:
        run.told.update(metrics_file=path, states={})


def after_step(run: Run, step: str, outcome: Outcome) -> None:
    if "metrics_file" not in run.told:
        return
    if isinstance(outcome, Survey) and STEPS[step].operation == "survey":
        members = outcome.members
        _edit(run, lambda series: _take_survey(run, series, members))
    if changes := _own_changes(run):
        _edit(run, lambda series: _set_states(series, _cluster(run, series), changes))


def end(run: Run, has_succeeded: bool) -> None:
    if "metrics_file" in run.told:
        _edit(run, lambda series: _take_end(run, series, has_succeeded))


def _edit(run: Run, change: Callable[[Series], None]) -> None:
    path = Path(run.told["metrics_file"])
    try:
        with textfile.editing(path) as (series, was_damaged):
            change(series)
        if was_damaged:
            run.note(f"{path} was damaged, and has been replaced.")
    except (OSError, UnicodeError) as error:
        run.note(f"The metrics could not be written to {path}.\n{error}")


def _drop(series: Series, metric: Metric, is_over: Callable[[tuple[str, ...]], bool]) -> None:
    series[metric] = {labels: value for labels, value in series[metric].items() if not is_over(labels)}


def _cluster(run: Run, series: Series) -> str:
    """A run that has not read its cluster goes by what earlier runs have reached from the same inventory."""
    inventory, group = run.told["inventory"], run.settings.get("cluster_group")
    found = {one[0] for one in series[CLUSTER] if one[2] == inventory and group in (None, one[3])}
    return str(run.told.get("cluster") or (found.pop() if len(found) == 1 else group or inventory))


def _take_survey(run: Run, series: Series, members: Mapping[str, Member]) -> None:
    about = plans.cluster_of(run)
    name, controller = about["name"] or about["cluster_group"] or about["controller"], about["controller"]
    # Many a Slurm cluster is called `cluster`.
    if any(one[0] == name and one[1] != controller for one in series[CLUSTER]):
        name = f"{name}@{controller}"
    run.told["cluster"] = name
    _drop(series, CLUSTER, lambda labels: labels[0] == name)
    series[CLUSTER][name, controller, run.told["inventory"], about["cluster_group"]] = 1
    before = {node: _GONE for cluster, node, _state in series[STATE] if cluster == name}
    _set_states(series, name, {**before, **{node: _state_of(member) for node, member in members.items()}})


def _state_of(member: Member) -> str:
    if member.intent or member.foreign:
        return member.intent or "closed_by_other"
    if member.dormant:
        return _DORMANT
    return "down" if not member.responding else _OPEN if member.open else "closed_by_other"


def _state_after(node: NodeRun) -> str | None:
    """None unless this run has changed it."""
    if events.is_gone(node):
        return _GONE
    if node.held is None or not {"close", "mark", "prove", "open"}.intersection(node.done):
        return None
    return intent_of(node.held) if node.held else _OPEN


def _own_changes(run: Run) -> dict[str, str]:
    """Since it last wrote. A node that has been replaced under another name is no longer among the run's."""
    written = run.told["states"]
    now = {name: state for name, node in run.nodes.items() if (state := _state_after(node)) is not None}
    now.update(dict.fromkeys(written.keys() - run.nodes.keys(), _GONE))
    run.told["states"] = now
    return {name: state for name, state in now.items() if written.get(name) != state}


def _set_states(series: Series, cluster: str, states: Mapping[str, str]) -> None:
    _drop(series, STATE, lambda labels: labels[0] == cluster and labels[1] in states)
    _drop(series, CHECK, lambda labels: labels[0] == cluster and states.get(labels[1]) == _GONE)
    for node, state in states.items():
        if state != _GONE:
            series[STATE][cluster, node, state] = 1
        if state in (_OPEN, _DORMANT, _GONE):
            series[CLOSED].pop((cluster, node), None)
        else:
            series[CLOSED].setdefault((cluster, node), int(clock.now()))


def _take_checks(run: Run, series: Series, cluster: str) -> None:
    """A sweep leaves what a benchmark has found, and the reverse. A node that was proven and opened starts clean."""
    source = "benchmark" if run.needs.measures else "preflight"
    members = {node for own, node, _state in series[STATE] if own == cluster}
    checked = {name for name, node in run.nodes.items() if name in members and (node.checks or source in node.done)}
    proven = {name for name, node in run.nodes.items() if {"prove", "open"}.issubset(node.done)}
    _drop(
        series, CHECK, lambda one: one[0] == cluster and (one[1] in proven or (one[1] in checked and one[2] == source))
    )
    for name in checked:
        series[CHECK].update({(cluster, name, source, check): 1 for check in events.failing_checks(run.nodes[name])})


def _take_end(run: Run, series: Series, has_succeeded: bool) -> None:
    cluster = _cluster(run, series)
    _set_states(series, cluster, _own_changes(run))
    _take_checks(run, series, cluster)
    if (hours := cost.idle_gpu_hours(run)) is not None:
        series[IDLE][cluster, run.workflow] = series[IDLE].get((cluster, run.workflow), 0) + round(hours * _HOUR)
    values = {
        ENDED: int(clock.now()),
        SUCCESS: has_succeeded,
        DURATION: round((time.time_ns() - run.began) / 1e9, 1),
        BRAKED: events.has_braked(run),
    }
    for metric, value in values.items():
        # Those of earlier runs that could not tell which cluster they were for.
        for stand_in in (run.told["inventory"], run.settings.get("cluster_group", "")):
            series[metric].pop((stand_in, run.workflow, run.told["group"]), None)
        series[metric][cluster, run.workflow, run.told["group"]] = value
