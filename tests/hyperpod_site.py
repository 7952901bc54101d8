"""For unit tests of the hyperpod role's steps: the real drain logic over an imaginary Slurm."""

import copy
from types import SimpleNamespace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marking import Marking
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod import controller, slurm_nodes
from ansible_collections.gpufleet.cluster.plugins.module_utils._lock import Lock
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import drain
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import Job, Node, Reservation
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import variables as declared
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import NodeRun, Run
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.selection import Selection
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._hyperpod import dispatch
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._workflows import PLAYBOOKS
from standins.sagemaker.cluster import Cluster, Machines

DEFAULTS = {
    **settings.read(declared.every_spec(declared.CLUSTER)),
    **settings.read(declared.every_spec(declared.HOST)),
    "controller": "ctl",
    "hyperpod_cluster": Cluster.name,
    "login_nodes": [],
    "reason": "",
    "cluster_group": "",
    "hooks": {},
}


class KilledError(BaseException):
    pass


class Site(Machines):
    """HyperPod's agent, Slurm's client and the action that runs modules on the controller."""

    def __init__(self, folder):
        super().__init__()
        self.slurm = {}
        self.lingers = False
        # The jobs that a drain has ended.
        self.ended = []
        self.modules, self.written = [], {}
        # Called before each module runs.
        self.meanwhile = lambda module: None
        self.records = {"cluster_arn": Cluster.arn, "addresses": {}, "controller_group": "", "login_group": ""}
        self.task_vars = {"groups": {"all": ["ctl"]}}
        self._task = SimpleNamespace(check_mode=False)
        self._lock = Lock(str(folder / "lock"), 0, "ann")

    def start(self, node):
        name = f"ip-{node.address.replace('.', '-')}"
        if node.group.startswith("gpu"):
            self.slurm.setdefault(name, Node(name, address=node.address, partitions=["dev"]))

    def stop(self, node):
        if not self.lingers and node.action != "replacing":
            self.slurm.pop(f"ip-{node.address.replace('.', '-')}", None)

    def nodes(self):
        return copy.deepcopy(self.slurm)

    def poll(self, done, seconds):
        return self.nodes()

    def update(self, names, state, reason=None):
        for name in names:
            node = self.slurm[name]
            if state == "DRAIN" and node.asleep:
                self.ended += node.jobs
                node.base, node.jobs = "IDLE", []
            node.reason = reason or ""
            node.base = "DOWN" if state == "DOWN" else node.base
            power = [flag for flag in node.flags if flag.startswith("POWER")]
            node.flags = {"DRAIN": ["DRAIN", *power], "RESUME": power}.get(state, node.flags)

    def run(self, program, *arguments):
        given = dict(word.split("=", 1) for word in arguments if "=" in word)
        if arguments[0] == "create":
            made = Reservation(given["ReservationName"], given["Nodes"].split(","), given["Flags"].split(","))
            for name in made.nodes:
                self.slurm[name].reservations.append(made)
        elif arguments[0] == "delete":
            for node in self.slurm.values():
                node.reservations = [one for one in node.reservations if one.name != given["ReservationName"]]

    def configure(self, names, state, reason):
        self.update(names, state.partition("=")[2], reason.partition("=")[2])

    def config(self):
        return {"SlurmctldParameters": ""}

    def occupy(self, name):
        self.slurm[name].jobs.append(Job("7", "RUNNING", "bob", "", [name], []))

    def require(self, module, options):
        self.meanwhile(module)
        self.modules.append(module)
        if module == "slurm_drain":
            given = {key: options[key] for key in options.keys() & {"intent", "reason", "take_over", "markers"}}
            request = drain.Request(options["nodes"], options.get("state", "drained"), Marking("ann", **given))
            return drain.run(self, self._lock, request, False)
        if module == "hyperpod_controller" and options.keys() & {"fence", "adopt"}:
            return slurm_nodes.change(self, self._lock, options.get("fence", ()), options.get("adopt", {}), False)
        if module == "hyperpod_controller":
            jobs = {name: [job.summary() for job in self.slurm[name].jobs] for name in options.get("jobs_since", ())}
            return {
                **self.records,
                "departed": controller.departed(options.get("departing", ()), False)[0],
                "jobs": jobs,
            }
        return {"nodes": self.listing()}

    def listing(self):
        return {name: node.as_dict() for name, node in self.slurm.items()}

    def survey(self, workflow, names=(), check_mode=False, **given):
        self.written = {}
        self.fleet = {"actor": "ann", "check_mode": check_mode, "selected": list(names)}
        self.fleet["settings"] = {**DEFAULTS, "max_unavailable": "100%", **given}
        self.fleet["needs"] = vars(PLAYBOOKS[workflow].needs(self.fleet["settings"]))
        base = {
            "changed": False,
            "protected": {},
            "facts": {},
            "obstacles": [],
            "cluster": {"controllers": [{"address": "10.1.0.10"}]},
            "members": self.require("slurm_node_info", {})["nodes"],
        }
        self.found = dispatch.take(self, "survey", self.fleet, base)
        self.fleet["cluster"] = self.found["cluster"]
        return self.found

    def select(self, *names, **given):
        found = self.survey("remove", names, **given)
        run = Run("remove", "", "ann", False, "ctl", settings=self.fleet["settings"], inventory=["ctl"])
        run.nodes = {name: NodeRun(name) for name in names}
        members = {name: Member.from_dict(member) for name, member in found["members"].items()}
        Selection(run, members, found, Context({}, {}, {})).select()
        return [name for name in run.nodes if name in members or name in found["remnants"]]

    def close(self, names):
        if members := [name for name in names if name in self.found["members"]]:
            self.require("slurm_drain", {"nodes": members, "intent": "removing"})
        self.written = {name: self.slurm[name].reason if name in members else "nothing" for name in names}
        return names

    def step(self, name, nodes=(), **given):
        members = {node: self.slurm[node].as_member() for node in nodes if node in self.slurm}
        given["markers"] = {node: {"expected": self.written.get(node, one.hold)} for node, one in members.items()}
        try:
            return dispatch.take(self, name, {**self.fleet, "nodes": nodes, **given}, {})
        except FleetError as error:
            if "failures" not in error.result:
                raise
            return error.result

    def remove(self, *names, **given):
        return self.step("withdraw", self.close(self.select(*names, **given)))

    def add(self, count, **given):
        self.survey("add", group="gpu", count=count, **given)
        return self.step("provision")

    def open(self, names):
        self.update(names, "RESUME")

    def kill_when(self, condition):
        def meanwhile(module):
            if condition():
                self.meanwhile = lambda module: None
                raise KilledError

        self.meanwhile = meanwhile
        return pytest.raises(KilledError)
