"""Takes a step's result into the run, and moves its nodes on. docs/architecture.md lists the keys of a result."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils._errors import FleetError
from . import acts, capabilities, gate, guard, markers, reading, speed, staleness, steps, witnesses
from .busy import still_busy
from .chores import RECORDERS, take_peers
from .context import Context
from .problem import Result, problem_of
from .run import INTRUDED, NodeRun, Run
from .steps import STEPS

# A failure in one of these is about the node itself, and goes into its marker.
_VERDICTS = (
    *("preflight", "compare", "before_join", "prepare", "start", "await_driver", "prove", "enroll", "before_open"),
    *("repair_tasks", "reboot", "stamp"),
)
_PLANS = ("plan_join", "plan_leave", "plan_publish")
# These say which jobs are left, and a node that has some cannot go on.
_NEED_EMPTY = ("recheck", "wait", "force")
READS_CLUSTER = ("survey", "read_owed", "provision")


def record(run: Run, step: str, host: str, result: Result, context: Context | None = None) -> None:
    """The steps in READS_CLUSTER need the context, as they may add hosts to the inventory."""
    problem = problem_of(step, result)
    try:
        if step in run.chores:
            run.chores[step].remove(run.anchor if run.batch else host)
            if not run.chores[step]:
                del run.chores[step]
            if context:
                reading.take_reading(run, step, result, problem, context)
            elif step == "witness":
                witnesses.hear(run, result)
            else:
                RECORDERS[step](run, host, result, problem)
        elif STEPS[step].on_each_host:
            if node := steps.node_on(run, step, host):
                _record_host(run, step, node, result, problem or result.get("failures", {}).get(node.name))
        elif step == "resurvey" and not problem:
            reading.take_second_reading(run, result)
            for node in run.due(step):
                _advance(node, run)
        else:
            _record_batch(run, step, result, problem)
        _decide(run, sampled=step == "sample")
    except FleetError as error:
        run.stop(error)


def _decide(run: Run, sampled: bool) -> None:
    """Take the decisions that wait for every node, and need no task of their own."""
    if run.known_as and not run.due("identify"):
        run.known_as = {}
    _compare_when_ready(run, sampled)
    run.flow.decide(run)
    if run.unchecked_plan and not run.error and _is_planned(run):
        staleness.refuse(run, run.unchecked_plan)
        run.unchecked_plan = None
    for node in run.nodes.values():
        if (
            not node.steps
            and "mark" not in (node.failed_step, *node.done)
            and (marker := markers.after_work(run, node))
        ):
            node.steps, node.marker = ["mark"], marker
    run.flow.wind_up(run)


def _is_planned(run: Run) -> bool:
    ahead = [*run.chores, *run.next_steps()]
    return all(STEPS[step].changes or step == "provision" for step in ahead)


def _advance(node: NodeRun, run: Run) -> None:
    step = node.steps[0]
    if step in ("close", "mark"):
        markers.note_written(run, node, node.marker)
    elif step in ("await_driver", "prove", "open"):
        node.held = "" if step == "open" else markers.joining(run)
    elif step == "reboot":
        node.facts["rebooted_from"] = node.member.identity.get("boot_id", "")
    node.advance()
    if node.steps[:2] in (["close", "prove"], ["close", "await_driver"]):
        node.marker = markers.joining(run)
    elif node.steps == ["mark"] and not node.failed:
        node.marker, node.remedy = markers.held(run), "resume_nodes opens it."


def _fail(run: Run, node: NodeRun, found: Mapping[str, str], is_its_own: bool = True) -> None:
    step = node.steps[0]
    if run.flow.takes_failure(run, node, found["cause"]):
        return
    if step == "mark" and node.failed:  # Its first failure is the one that matters.
        node.finish(node.outcome, f"{node.detail} Its marker does not say so. {found['cause']}", node.remedy)
        node.done.append(step)
    else:
        # A sweep holds only a check's finding against a node, and not that it could not be checked.
        is_verdict = is_its_own and step in _VERDICTS and "judge" not in node.steps and "found" not in found
        node.fail(found["cause"], found["remedy"], found.get("outcome", "failed"))
        node.held = None if "found" in found else node.held  # It is somebody else's now.
        if is_verdict and (node.before or "join" in node.done):
            _mark_as_failed(run, node, found["cause"])


def _mark_as_failed(run: Run, node: NodeRun, cause: str) -> None:
    intent, flags = run.flow.verdict(run, node)
    node.marker = markers.verdict(run, node, intent, cause, flags)
    node.steps = ["mark"]


def _record_host(run: Run, step: str, node: NodeRun, result: Result, problem: dict[str, str] | None) -> None:
    if step.endswith(acts.MACHINE):
        if found := guard.take_machine(run, node, result, problem):
            _fail(run, node, found, is_its_own=False)
        return
    if not run.flow.lets_begin(run, step, node):
        return
    node.facts.update(result.get("node", {}))
    if result.get("speed"):
        problem = speed.after_smoke_job(run, [node], {"speeds": {node.name: result["speed"]}}).get(node.name)
    if found := guard.take_identity(run, node, result, problem) if step == "identify" else problem:
        _fail(run, node, found)
    else:
        _advance(node, run)
        if step == "discover":
            capabilities.take_facts(run, node, result["ansible_facts"]["accelerators"])


def _compare_when_ready(run: Run, sampled: bool) -> None:
    """Comparing needs every candidate's profile, and then the members'."""
    if run.due("preflight") or "sample" in run.chores or not run.due("compare"):
        return
    if not sampled and (hosts := gate.members_to_sample(run)):
        run.chores["sample"] = hosts
        return
    gate.compare_all(run)
    for node in run.due("compare"):
        if found := gate.objection(node):
            _fail(run, node, found)
        else:
            _advance(node, run)


def _record_batch(run: Run, step: str, result: Result, problem: dict[str, str] | None) -> None:
    due = run.due(step)
    reading.take_news(run, result)
    if problem:
        _take_problem(run, step, problem)
    if step.startswith("plan_"):
        reading.take_diffs(run, result)
    if step == "prove" and "speeds" in result:
        result = {**result, "failures": {**speed.after_smoke_job(run, due, result), **result["failures"]}}
    for node in run.flow.take_batch(run, step, due, result):
        node.facts.update(result.get("node_facts", {}).get(node.name, {}))
        capabilities.take_publication(run, step, node, result)
        _move_on(run, step, node, result)
    run.flow.after_batch(run, result)
    if "peers" in result:
        take_peers(run, result["peers"], "check_peers" if step in _PLANS else "update_peers")


def _take_problem(run: Run, step: str, problem: dict[str, str]) -> None:
    """A batch that failed as a whole stops the run, unless no node depends on it."""
    if step == "notify" or (step == "mark" and all(node.failed for node in run.due(step))):
        run.note(f"{STEPS[step].title}: {problem['cause']}")
    elif step == "after_leave":
        run.error = f"{problem['cause']} The nodes have left. Run again to give them the hook."
        for node in run.due(step):
            node.skip("discharge")
    else:
        raise FleetError(**problem)


def _move_on(run: Run, step: str, node: NodeRun, result: Result) -> None:
    refused = result.get("failures", {}).get(node.name)
    if refused and refused.get("found") in ("opened", "lifted"):
        _take_opening(run, node, refused["found"], result.get("busy", {}).get(node.name, []))
    if step.endswith(acts.CLUSTER):
        if found := guard.take_cluster(run, node, result):
            _fail(run, node, found, is_its_own=False)
    elif refused and not (step == "release" and node.name in result.get("busy", ())):
        _fail(run, node, refused)
    elif step in ("release", *_NEED_EMPTY) and node.name in result.get("busy", ()):
        node.jobs = result["busy"][node.name]
        still_busy(run, step, node)
    else:
        if step in ("close", *_NEED_EMPTY):
            node.jobs = result["busy"].get(node.name, [])
        node.detail = result.get("details", {}).get(node.name, node.detail)
        _advance(node, run)


def _take_opening(run: Run, node: NodeRun, found: str, jobs: list[dict[str, str]]) -> None:
    earlier = {job["id"] for job in node.jobs}
    run.disturb(node.name, [job for job in jobs if job["id"] not in earlier and found == "lifted"], INTRUDED)
    node.jobs, node.facts["opened"] = jobs or node.jobs, True
