"""Slurm, through scontrol on its controller."""

from __future__ import annotations

from functools import partial
from typing import Any

from ansible.utils.display import Display

from ...module_utils._errors import FleetError, in_order, still_naming
from .. import _duration
from .._action import in_check_mode
from .._benchmarking import benchmark
from .._engine import variables
from .._engine.context import Context
from .._engine.inventory import Inventory, short
from .._engine.settings import read as read_settings
from .._rounds import Rounds
from .._slurm import overview, standby
from .._slurm.state import State
from ..platform import (
    Change,
    Demand,
    HostOutcome,
    Node,
    Nodes,
    Occupancy,
    Outcome,
    Platform,
    Proof,
    Scheduler,
    Shape,
    Site,
    Survey,
    Trials,
)
from .slurm_membership import Configuration, locking


def platform(site: Site) -> Platform:
    return Platform(Slurm(site), Configuration(site), trials=ReservedJobs(site), checks="slurm")


class Slurm(Scheduler):
    # A platform on top of Slurm writes slurm.conf itself.
    owns_configuration = True
    signals = r".*"

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        interval = self.settings["slurm_health_interval"] or 0
        self._health = {"health_interval": _duration.seconds(interval, "fleet_slurm_health_interval")}

    def survey(self) -> Survey:
        is_overview = self.needs.overview
        if is_overview or self.site.check_mode:
            state, settled = self._read(files=is_overview), False
        else:
            state, settled = self._read_settled()
        survey, cluster = Survey.of({"members": state.nodes, "changed": settled, "demand": state.demand}), state.cluster
        if cluster.get("lacks_root") and not self.needs.only_looks_or_closes:
            raise FleetError(
                f"This workflow needs root on {cluster['hostname']}.",
                "Run it with become there. status, history and drain_nodes can do without.",
            )
        survey.cluster = {name: value for name, value in cluster.items() if name != "pending"}
        survey.protected = {controller["name"]: "a Slurm controller" for controller in cluster["controllers"]}
        survey.groups = list(cluster["partitions"]) if self.needs.demand else []
        survey.departed = cluster["pending"]["departed"]
        survey.peers, notes = state.sort_out(cluster["pending"]["behind"])
        if is_overview:
            survey.facts, survey.obstacles = self._describe(state)
        else:
            survey.notes = notes
        return survey

    def _read(self, **options: Any) -> State:
        return State.read(self.site.action, self.settings, demand=self.needs.demand or None, **options)

    def _read_settled(self) -> tuple[State, bool]:
        """Wait for the lock if it is held, and settle what a killed run left, before anything is planned."""
        try:
            state = self._read()
            if not (state.cluster["lock_holder"] or state.cluster["pending"]["reload"]):
                return state, False
        except FleetError as error:
            if not error.result.get("pending", {}).get("reload"):
                raise
        settled = self.site.run("slurm_reconfigure", **locking(self.site))
        return self._read(), settled["changed"]

    def _describe(self, state: State) -> tuple[dict[str, str], list[str]]:
        context, members = Context.of_task(self.site.action), Inventory(state.nodes)
        inventory = context.groups.get(self.settings["cluster_group"] or "all", [])
        candidates = {
            short(host): read_settings(variables.spec("slurm", variables.HOST), *context.layers(host))
            for host in sorted(set(self.settings["new_nodes"]).intersection(inventory))
            if not members.host(host)
        }
        facts, obstacles = overview.describe(state, inventory, candidates)
        if state.cluster.get("lacks_root"):
            return facts, [*obstacles, f"Every change but a drain: it needs root on {state.cluster['hostname']}."]
        try:
            with in_check_mode(self.site.action):
                self.site.action.require("slurm_smoke_test", self._job(list(state.nodes), "true"))
        except FleetError as error:
            obstacles.append(f"add_nodes, resume_nodes and repair_nodes: {error}")
        return facts, obstacles

    def _drain(self, nodes: Nodes, **options: Any) -> dict[str, Any]:
        marked = {"nodes": nodes.names, "markers": nodes.each("marker")}
        return self.site.run("slurm_drain", **locking(self.site), **self._health, **{**marked, **options})

    def close(self, nodes: Nodes) -> Occupancy:
        allowed = {name: self.settings[name] for name in ("take_over", "max_unavailable")}
        return Occupancy.of(self._drain(nodes, wait=False, groups=self.cluster.get("groups"), **allowed))

    def wait(self, nodes: Nodes, seconds: int) -> Occupancy:
        options = {"nodes": nodes.names, "timeout": seconds, "prefix": self.settings["slurm_prefix"]}
        return Occupancy.of(self.site.action.require("slurm_wait", options))

    def end_jobs(self, nodes: Nodes) -> Occupancy:
        warned = Outcome()
        if self.settings["signal"]:
            signal, seconds = self.settings["signal"], self.settings["grace"]
            Display().display(f"The jobs get the signal {signal}, and {seconds} s to exit.")
            warned = Outcome.of(self._roll(nodes=nodes.names, signal=signal, timeout=seconds))
        with still_naming(warned.disturbed):
            ended = Occupancy.of(self._drain(nodes, state="down", force=True, timeout="5m"))
        ended.disturbed = in_order(warned.disturbed, ended.disturbed)
        return ended

    def _roll(self, **options: Any) -> dict[str, Any]:
        return self.site.run("slurm_roll", **locking(self.site), **options)

    def book(self, nodes: Nodes, seconds: int) -> Occupancy:
        wanted = {node.name: node.facts["booking"] for node in nodes}
        budget = {"max_unavailable": self.settings["max_unavailable"], "groups": self.cluster.get("groups")}
        return Occupancy.of(self._roll(book=wanted, markers=nodes.each("marker"), timeout=seconds, **budget))

    def units(self, kind: str, survey: Survey) -> dict[str, str]:
        """Any other word is the start of a feature, such as `rack` for `rack12`."""
        if kind.lower() == "nvlink":
            return {}
        if kind.lower() in ("switch", "block"):
            return dict(self._roll()["switches"])
        features = {name: node["features"] for name, node in survey.records.items()}
        return {name: next((one for one in found if one.startswith(kind)), "") for name, found in features.items()}

    def expect(self, node: Node, like: Shape, demand: Demand) -> Shape | None:
        shape = standby.expected(node.settings, like, self.settings["group"], demand.shapes)
        return shape if self.settings["group"] in standby.groups_of(shape) else None

    def open(self, nodes: Nodes) -> Outcome:
        # Not take_over itself: a repair of what NHC drained has it, and must still hear NHC's next verdict.
        word = {"vouched_for": True} if self.settings["take_over"] else {}
        markers = {name: {**marker, **word} for name, marker in nodes.each("marker").items()}
        # Longer than any HealthCheckInterval.
        return Outcome.of(self._drain(nodes, state="resumed", timeout="24h", markers=markers))

    def mark(self, nodes: Nodes) -> Outcome:
        return Outcome.of(self._drain(nodes, relabel=True, wait=False))

    def _job(self, names: list[str], command: str) -> dict[str, Any]:
        ours = {"user": "smoke_user", "arguments": "slurm_smoke_args", "timeout": "smoke_timeout"}
        ours.update({name: name for name in ("acceptance_command", "acceptance_timeout")})
        ours["acceptance_arguments"] = "slurm_acceptance_args"
        options = {option: self.settings[name] for option, name in ours.items()}
        return {"nodes": names, "command": command, **options, **locking(self.site), **self._health}

    def plan_prove(self, nodes: Nodes) -> Outcome:
        return Outcome.of({**self.site.run("slurm_smoke_test", **self._job(nodes.names, "true")), "changed": False})

    def prove(self, nodes: Nodes) -> Proof:
        found = self.site.run(
            "slurm_smoke_test",
            **self._job(nodes.names, self.settings["smoke_command"]),
            marker=self.settings["joining_marker"],
            acceptance_floor=self.settings["acceptance_floor"] or None,
            acceptance_min_nodes=self.settings["acceptance_min_nodes"],
            acceptance_places=nodes.each("place"),
            acceptance_limits=self.settings["speed_limits"],
        )
        return Proof.of(found)

    def publish(self, nodes: Nodes) -> Change:
        live_only = self.needs.joins or not self.owns_configuration  # An add has made its one edit by now.
        return Configuration(self.site).set_features({node.name: node.facts["tags"] for node in nodes}, live_only)

    plan_publish = publish

    def notify(self, text: str) -> HostOutcome:
        return HostOutcome.of(self.site.run("ansible.builtin.command", argv=["wall"], stdin=text))


class ReservedJobs(Trials):
    def benchmark(self, nodes: Nodes) -> Proof:
        own = {
            "user": self.settings["smoke_user"],
            "arguments": self.settings["slurm_smoke_args"],
            "acceptance_arguments": self.settings["slurm_acceptance_args"],
            **locking(self.site),
        }
        rounds = Rounds(partial(self.site.action.require, "slurm_trials"), own, self.settings)
        return benchmark(rounds, nodes, self.settings, self.site.action.is_planning)
