"""benchmark_nodes: measure idle members' GPUs and links and, on request, drain the slow ones."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from ...module_utils._preflight.findings import failed
from .._engine import gate, opening, speed
from .._engine.planner import Planner
from .._engine.run import NodeRun, Run
from .._engine.steps import is_supplied, route
from .._needs import Needs
from ..platform import Outcome, Proof
from .judging import Judging

# As the built-in smoke job says them. Any other failure may be the image's, the scheduler's or ours.
_OF_THE_GPU = re.compile(r"results are wrong|_UNCORRECTABLE")
_NOT_MEASURED = "not measured"


class Benchmark(Judging):
    identifies = has_plans = False  # Its route asks only the idle machines, and a check cannot know its findings.

    def needs(self, settings: Mapping[str, Any]) -> Needs:
        return Needs(takes_all=True, marks=bool(settings.get("benchmark_drain")), measures=True, devices="reserved")

    def check_platform(self, run: Run) -> None:
        if not is_supplied(run, "benchmark"):
            raise FleetError(
                f"On {run.settings['platform']}, no job of ours can be kept apart from users' jobs.",
                "drain_nodes and then resume_nodes measure a node's GPUs.",
            )

    def route(self, planner: Planner, node: NodeRun, member: Member) -> None:
        run = planner.run
        if not member.gpus:
            _leave_out(run, node, "it offers no GPU")
        elif not member.in_service:
            reason = f": {member.reason}" if member.reason else ""
            _leave_out(run, node, f"it is {member.withheld or member.state}{reason}")
        elif not node.host:
            node.fail(*opening.NO_HOST)
        else:
            opening.check_in_service(node)
            node.settings["preflight"]["checks"] = ["driver", "pcie", "nvlink", "speed"]  # A narrow link has no peers.
            node.steps = route(run, node, "plan_benchmark", "identify", "preflight", "benchmark", *self.judging(run))
            node.outcome = "measured" if run.check_mode else "passed"

    def take_batch(self, run: Run, step: str, due: list[NodeRun], outcome: Outcome) -> list[NodeRun]:
        if not isinstance(outcome, Proof):
            return due
        for node in due:
            if why := outcome.left_out.get(node.name):
                _leave_out(run, node, why)
        if step == "benchmark":
            speed.take(run, due, outcome)
            for node in (node for node in due if node.steps):
                _take_node(run, node, outcome.trouble.get(node.name) or speed.checkers_error(node))
        elif not run.settings["acceptance_command"]:
            run.note("The links between nodes are not tested, as fleet_acceptance_command is not set.")
        if why := outcome.links_error:
            run.add_error(f"No link was judged by the job across nodes: {why}. Check fleet_acceptance_command.")
        return [node for node in due if node.steps]

    def conclude(self, run: Run) -> None:
        if all(node.outcome == "left out" and not node.failed for node in run.nodes.values()):
            run.error = run.error or "No node is idle, so nothing was measured. Try again later."
        gate.save_baseline(run)


def _leave_out(run: Run, node: NodeRun, why: str) -> None:
    """With no name given, the idle nodes are what was asked for."""
    if run.carried["nodes"] is None:
        node.finish("left out", why)
    else:
        remedy = "Run again once it is idle. drain_nodes and then resume_nodes measure its GPUs too."
        node.fail(f"It was not judged: {why}.", remedy, "left out")


def _take_node(run: Run, node: NodeRun, trouble: str) -> None:
    if _OF_THE_GPU.search(trouble):
        gate.add_check(node, failed(f"The job failed: {trouble}", "Reset or replace that GPU.").as_check("gpu_speed"))
    twins_only = "; compared only with its twins" * (node.facts.get("compared_with") == ["its twins"])
    node.detail = speed.slowest(node) + twins_only
    blocking = {check["name"]: check for check in gate.blocking(node) if check["status"] == "fail" or not trouble}
    skipped = {one["name"]: one["message"] for one in node.checks if one["status"] == "skip"}
    skipped = {name: message for name, message in skipped.items() if gate.wants(node, name)}
    if list(blocking) == ["link_speed"] and not node.facts["link_is_its_own"]:
        found = blocking["link_speed"]
        node.fail(found["message"], f"{found['remedy']} It stays open, as the fault may not be its own.", "slow link")
    elif blocking:
        return
    elif trouble or "speed" not in node.profile:
        cause = f"The job that measures its GPUs {f'failed: {trouble}' if trouble else 'gave no result'}."
        node.fail(cause, "That need not be the node's fault. health_sweep checks it.", _NOT_MEASURED)
    elif "gpu_speed" in skipped:
        _leave_out(run, node, skipped["gpu_speed"].rstrip("."))
    elif "link_speed" in skipped:
        node.fail(skipped["link_speed"], "Its GPUs passed. Run again once that is mended.", _NOT_MEASURED)
