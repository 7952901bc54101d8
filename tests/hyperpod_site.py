"""For unit tests of the hyperpod platform: the real drain logic over an imaginary Slurm."""

import copy
import time

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import despite_failures
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.marking import Marking
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod import controller, pause, slurm_nodes
from ansible_collections.gpufleet.cluster.plugins.module_utils._lock import Lock
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import drain
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm.model import Job, Node, Reservation
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import platform
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._action import in_check_mode
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import NodeRun, Run
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.selection import Selection
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._platforms import hyperpod
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._workflows import PLAYBOOKS
from standins import action
from standins.sagemaker.cluster import Cluster, Machines

DEFAULTS = {
    **action.DEFAULTS,
    "controller": "ctl",
    "hyperpod_cluster": Cluster.name,
    "login_nodes": [],
    "reason": "",
    "cluster_group": "",
    "hooks": {},
}
_IN_KUBERNETES = {"addresses": [], "protected_as": "", "groups": ["pool"]}


class Site(Machines, action.Action):
    """HyperPod's agent, Slurm's client and the action that runs modules on the controller."""

    has_waiting_jobs, paused_until = False, 0

    def __init__(self, folder):
        Machines.__init__(self)
        action.Action.__init__(self)
        self.slurm = {}
        self.lingers = False
        # The jobs that a drain has ended.
        self.ended = []
        self.modules, self.written = [], {}
        # Called before each module runs.
        self.meanwhile = lambda module: None
        self.records = {"cluster_arn": Cluster.arn, "addresses": {}, "controller_group": "", "login_group": ""}
        self._folder, self._lock = str(folder), Lock(str(folder / "lock"), 0, "ann")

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

    def update(self, names, state, reason="", doubted=False):
        for name in names:
            node = self.slurm[name]
            if state == "DRAIN" and node.asleep:
                self.ended += node.jobs
                node.base, node.jobs = "IDLE", []
            node.reason = reason or ""
            node.base = "DOWN" if state == "DOWN" else node.base
            power = [flag for flag in node.flags if flag.startswith("POWER")]
            node.flags = {"DRAIN": ["DRAIN", *power], "RESUME": power}.get(state, node.flags)

    def resume(self, names):
        self.update(names, "RESUME")

    def run(self, program, *arguments):
        given = dict(word.split("=", 1) for word in arguments if "=" in word)
        if arguments[0] == "create":
            made = Reservation(given["ReservationName"], given["Nodes"].split(","), given["Flags"].split(","))
            for name in made.nodes:
                self.slurm[name].reservations.append(made)
        elif arguments[0] == "delete":
            for node in self.slurm.values():
                node.reservations = [one for one in node.reservations if one.name != given["ReservationName"]]

    def config(self):
        return {"SlurmctldParameters": "", "StateSaveLocation": self._folder}

    def occupy(self, name):
        self.slurm[name].jobs.append(Job("7", "RUNNING", "bob", "", [name], []))

    def call(self, module, options):
        """The schedulers' own closing and opening do nothing here, which leaves what HyperPod adds to them."""
        return {"busy": {}} if module.endswith("_drain") else super().call(module, options)

    def require(self, module, options, secret=False):
        self.meanwhile(module)
        self.modules.append(module)
        if module == "slurm_drain":
            given = {key: options[key] for key in options.keys() & {"intent", "reason", "take_over", "markers"}}
            request = drain.Request(options["nodes"], options.get("state", "drained"), Marking("ann", **given))
            request.waits_for_save = options.get("wait_for_save", True)
            return drain.run(self, self._lock, request, False)
        if module == "hyperpod_controller" and "pause" in options:
            paused = options["pause"]["partitions"] * self.has_waiting_jobs
            self.paused_until = (time.time() + pause.SECONDS) * bool(paused)
            return {"paused": paused}
        if module == "hyperpod_controller" and options.keys() & {"fence", "adopt"}:
            return slurm_nodes.change(self, self._lock, options.get("fence", ()), options.get("adopt", {}), False)
        if module == "hyperpod_controller":
            jobs = {name: [job.summary() for job in self.slurm[name].jobs] for name in options.get("jobs_since", ())}
            return {
                **self.records,
                "departed": controller.departed(options.get("departing", ()), False)[0],
                "jobs": jobs,
            }
        if module == "slurm_cluster_info":
            pending = {"reload": None, "departed": [], "behind": {}}
            cluster = {"controllers": [{"name": "ctl", "address": "10.1.0.10"}], "lock_holder": "", "pending": pending}
            return {"cluster": cluster, "nodes": self.listing(), "files": [], "addresses": {}}
        if module == "kubernetes_cluster_info":
            cluster = {"server": "https://eks.example", "context": "", "version": "1.33", "operator": []}
            nodes = {name: {**node, **_IN_KUBERNETES} for name, node in self.listing().items()}
            return {"cluster": cluster, "nodes": nodes, "denied": []}
        return {"nodes": self.listing()}

    def listing(self):
        return {name: node.as_dict() for name, node in self.slurm.items()}

    def survey(self, workflow, names=(), check_mode=False, **given):
        self.written, settings = {}, {**DEFAULTS, "max_unavailable": "100%", **given}
        self.context = platform.Site(self, settings, PLAYBOOKS[workflow].needs(settings), "ann", check_mode, {})
        return self.survey_again(names)

    def survey_again(self, names):
        parts = hyperpod.platform(self.context)
        parts.scheduler._describe = lambda state: ({}, [])  # Slurm's overview needs a slurm.conf.
        self.surveyed = parts.scheduler.survey()
        parts.machines.extend(self.surveyed, list(names))
        self.context.cluster.update(self.surveyed.cluster)
        self.found = {**vars(self.surveyed), "members": {name: vars(m) for name, m in self.surveyed.members.items()}}
        return self.found

    def select(self, *names, **given):
        found = self.survey("remove", names, **given)
        run = Run("remove", "", "ann", False, "ctl", settings=self.context.settings, inventory=["ctl"])
        run.nodes = {name: NodeRun(name) for name in names}
        Selection(run, self.surveyed, Context({}, {}, {})).select()
        return [name for name in run.nodes if name in found["members"] or name in found["remnants"]]

    def close(self, names):
        if members := [name for name in names if name in self.found["members"]]:
            self.require("slurm_drain", {"nodes": members, "intent": "removing"})
        self.written = {name: self.slurm[name].reason if name in members else "nothing" for name in names}
        return names

    def step(self, operation, names=(), hosts=None):
        nodes = platform.Nodes(platform.Node(name, host=(hosts or {}).get(name)) for name in names)
        for node in (node for node in nodes if node.name in self.slurm):
            node.marker = {"expected": self.written.get(node.name, self.slurm[node.name].as_member().hold)}
        perform = hyperpod.platform(self.context).operations[operation]
        with in_check_mode(self, operation.startswith("plan_")):
            return despite_failures(lambda: vars(perform() if operation == "provision" else perform(nodes)))

    def remove(self, *names, **given):
        return self.step("withdraw", self.close(self.select(*names, **given)))

    def add(self, count, **given):
        self.survey("add", group="gpu", count=count, **given)
        return self.step("provision")

    def kill_when(self, condition):
        def meanwhile(module):
            if condition():
                self.meanwhile = lambda module: None
                raise action.KilledError

        self.meanwhile = meanwhile
        return pytest.raises(action.KilledError)
