"""Takes a step's outcome into the run, and moves its nodes on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from ...module_utils._errors import FleetError
from .._history import keeping
from ..platform import Change, Outcome, Proof, Replacement, Survey
from . import (
    acts,
    capabilities,
    cost,
    gate,
    guard,
    identity,
    markers,
    peers,
    reading,
    speed,
    staleness,
    waiting,
    witnesses,
)
from .context import Context
from .problem import LOST, Problem, Result, problem_of
from .run import INTRUDED, NodeRun, Run
from .steps import HOSTS, STEPS

# A failure in one of these is about the node itself, and goes into its marker.
_VERDICTS = (
    *("preflight", "compare", "before_join", "prepare", "start", "confirm", "await_driver", "try_out", "prove"),
    *("enroll", "before_open", "repair_tasks", "reboot", "stamp", "arm", "power_off", "power_on", "boot"),
)
_PROVING = ("await_driver", "try_out", "prove")
READS_CLUSTER = ("survey", "provision")


@contextmanager
def stopping(run: Run) -> Iterator[None]:
    try:
        yield
    except FleetError as error:
        run.stop(error)


def on_cluster(run: Run, step: str, outcome: Outcome, problem: Problem | None, context: Context | None = None) -> None:
    """The steps in READS_CLUSTER need the context."""
    is_chore = run.chores.pop(step, None) is not None
    with stopping(run):
        if step == "sign_off":
            run.has_signed_off = True
            if problem:
                run.note(f"Later runs will not know how this one went. {problem['cause']}")
        elif step == "note_roll":
            if problem:
                run.note(f"status cannot show this roll. {problem['cause']}")
        elif problem and is_chore:
            raise FleetError(**problem)
        elif isinstance(outcome, Survey) and context:
            reading.take_reading(run, step, outcome, context)
        elif isinstance(outcome, Survey):
            reading.take_second_reading(run, step, outcome)
        elif step == "settle":
            run.peers.clear()
        else:
            _record_batch(run, step, outcome, problem)
        decide(run)


def hosts_added(run: Run, context: Context) -> None:
    del run.chores["add_hosts"]
    with stopping(run):
        reading.take_postponed(run, context)
        decide(run)


def on_hosts(run: Run, step: str, replies: Mapping[str, Sequence[Result] | None]) -> None:
    """By host, a result for each of its ticket's steps that it came to; None if it left no reply."""
    first = {host: (results or [LOST])[0] for host, results in replies.items()}
    if STEPS[step].place is not HOSTS and step not in run.chores and step not in acts.ALL:
        problem = next(filter(None, (problem_of(step, result) for result in first.values())), None)
        result = {} if STEPS[step].is_hook or step == "notify" else next(iter(first.values()))
        on_cluster(run, step, (Outcome if problem else STEPS[step].returns).of(result), problem)
        return
    with stopping(run):
        if run.chores.pop(step, None):
            _record_chore(run, step, first)
        else:
            for node in [node for node in run.due(step) if node.host in replies]:
                _record_node(run, node, replies[node.host or ""] or [LOST])
        decide(run, sampled=step == "sample")


def _record_chore(run: Run, step: str, results: Mapping[str, Result]) -> None:
    if step == "witness":
        witnesses.hear(run, results)
    elif step == "sample":
        gate.take_samples(run, results)
    else:
        peers.take_results(run, step, results)


def decide(run: Run, sampled: bool = False) -> None:
    """Take the decisions that wait for every node, and need no task of their own."""
    if run.known_as and not identity.is_needed(run):
        run.known_as = {}
    _compare_when_ready(run, sampled)
    run.flow.decide(run)
    keeping.after_a_step(run)
    if run.unchecked_plan and not run.error and _is_planned(run):
        staleness.refuse(run, run.unchecked_plan)
        run.unchecked_plan = None
    for node in run.nodes.values():
        is_given_up = not node.steps and "mark" not in (node.failed_step, *node.done)
        if is_given_up and node.held and (marker := markers.after_work(run, node)):
            node.steps, node.marker = ["mark"], marker
    run.flow.wind_up(run)


def _is_planned(run: Run) -> bool:
    return all(STEPS[step].changes or step == "provision" for step in (*run.chores, *run.next_steps()))


def _advance(node: NodeRun, run: Run) -> None:
    step = node.steps[0]
    if step in ("close", "mark"):
        markers.note_written(run, node, node.marker)
    elif step in ("await_driver", "prove", "open"):
        node.held = "" if step == "open" else markers.joining(run)
    elif step == "forget":
        node.before = node.held = None
        del node.facts["is_replacement"]
    elif step in ("reboot", "power_off"):
        node.facts["rebooted_from"] = node.member.identity.get("boot_id", "")
    if run.needs.empties:
        cost.take_step(node, step)
    node.advance()
    if node.steps[:1] == ["close"] and set(node.steps[1:2]).intersection(_PROVING):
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
        if is_verdict and (node.before or "join" in node.done) and "leave" not in node.done:
            intent, flags = run.flow.verdict(run, node)
            node.steps, node.marker = ["mark"], markers.verdict(run, node, intent, found["cause"], flags)


def _record_node(run: Run, node: NodeRun, results: Sequence[Result]) -> None:
    if results[0] is LOST:
        node.give_up(STEPS[node.steps[0]].title)
    elif (step := node.next_step).endswith(acts.MACHINE):
        if found := guard.take_machine(run, node, results[0], problem_of(step, results[0])):
            _fail(run, node, found, is_its_own=False)
    else:
        for step, result in zip(list(node.steps), results, strict=False):
            if node.steps[:1] == [step]:
                _record_host(run, step, node, result)


def _record_host(run: Run, step: str, node: NodeRun, result: Result) -> None:
    problem = problem_of(step, result)
    node.facts.update(result.get("node", {}))
    if step == "preflight" and "checks" in result:
        node.gpus, node.profile, node.checks = result["gpus"], result["profile"], result["checks"]
    if result.get("speed"):
        problem = speed.after_smoke_job(run, [node], Proof(speeds={node.name: result["speed"]})).get(node.name)
    if found := guard.take_identity(run, node, result, problem) if step == "identify" else problem:
        _fail(run, node, found)
    else:
        _advance(node, run)
        if step == "discover":
            capabilities.take_facts(run, node, result["ansible_facts"]["accelerators"])


def _compare_when_ready(run: Run, sampled: bool) -> None:
    """Comparing needs every candidate's profile, and then the members'."""
    heads = run.next_steps()
    if "compare" not in heads or heads & {"discover", "preflight", "inspect"} or "sample" in run.chores:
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


def _record_batch(run: Run, step: str, outcome: Outcome, problem: Problem | None) -> None:
    due = run.due(step)
    # What a wait says of its jobs matters only if they outlast it.
    is_passing = step in waiting.STEPS and all(waiting.has_time(run, step, node) for node in due)
    reading.take_news(run, outcome, with_notes=not is_passing)
    if problem:
        _take_problem(run, step, problem)
    if STEPS[step].is_plan:
        reading.take_diffs(run, outcome)
    if step == "prove" and isinstance(outcome, Proof) and outcome.speeds is not None:
        outcome.failures = {**speed.after_smoke_job(run, due, outcome), **outcome.failures}
    for node in run.flow.take_batch(run, step, due, outcome):
        node.facts.update(outcome.node_facts.get(node.name, {}))
        if isinstance(outcome, Change):
            capabilities.take_publication(run, step, node, outcome)
        _move_on(run, step, node, outcome)
    if isinstance(outcome, Replacement):
        reading.take_successors(run, outcome)
    elif isinstance(outcome, Change):
        run.restarts |= outcome.restarts
        peers.take(run, outcome.peers, "check_peers" if STEPS[step].is_plan else "update_peers")


def _take_problem(run: Run, step: str, problem: Problem) -> None:
    """A batch that failed as a whole stops the run, unless no node depends on it."""
    if step in ("notify", "unbook") or (step == "mark" and all(node.failed for node in run.due(step))):
        run.note(f"{STEPS[step].title}: {problem['cause']}")
    elif step == "after_leave":
        run.add_error(f"{problem['cause']} The nodes have left. Run again to give them the hook.")
        for node in run.due(step):
            node.skip("discharge")
    else:
        raise FleetError(**problem)


def _move_on(run: Run, step: str, node: NodeRun, outcome: Outcome) -> None:
    refused, says_what_is_left = outcome.failures.get(node.name), step in (*waiting.STEPS, "force")
    if refused and refused.get("found") in ("opened", "lifted"):
        _take_opening(run, node, refused["found"], outcome.busy.get(node.name, []))
    if step.endswith(acts.CLUSTER):
        if found := guard.take_cluster(run, node, outcome):
            _fail(run, node, found, is_its_own=False)
    elif refused:
        _fail(run, node, refused)
    elif says_what_is_left and node.name in outcome.busy:
        node.jobs = outcome.busy[node.name]
        waiting.still_busy(run, step, node)
    else:
        if step in ("close", "wait", "force"):
            node.jobs = outcome.busy.get(node.name, [])
        node.detail = node.facts.get("detail") or outcome.details.get(node.name, node.detail)
        _advance(node, run)


def _take_opening(run: Run, node: NodeRun, found: str, jobs: list[dict[str, str]]) -> None:
    earlier = {job["id"] for job in node.jobs}
    run.disturb(node.name, [job for job in jobs if job["id"] not in earlier and found == "lifted"], INTRUDED)
    node.jobs, node.facts["opened"] = jobs or node.jobs, True
