"""A group at fleet_max with a long queue, read by the real platforms. It notes each module that a pass runs."""

import json
from dataclasses import asdict
from types import SimpleNamespace
from unittest.mock import patch

from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.demand import MOST_KINDS, Demand, Work
from ansible_collections.gpufleet.cluster.plugins.module_utils._hyperpod import model
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import on_cluster, record
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._hyperpod import site

from .action import Action
from .elastic_cluster import GPUS, shape
from .simulated_cluster import Cluster, job

PLATFORMS = ("slurm", "kubernetes", "openpai", "hyperpod slurm", "hyperpod eks")
_CLUSTER = {
    **{key: [] for key in ("controllers", "operator")},
    **dict.fromkeys(("lock_holder", "context", "server"), ""),
    "pending": {"reload": None, "departed": [], "behind": {}},
    "partitions": {"p": "UP"},
}


class FullGroup(Action):
    """Every node is busy, unless no job waits. As many of the jobs differ as a reading can hold."""

    def __init__(self, platform, size, jobs):
        super().__init__()
        self.platform, _, self.orchestrator = platform.partition(" ")
        self.modules, self.simulated = [], Cluster(0)
        self.instances = [
            model.Instance(f"i-{n:017x}", "", "p", "", "Running", "", 0, f"10.0.{n // 250}.{n % 250}")
            for n in range(size)
        ]
        is_eks = self.orchestrator == "eks"
        names = [
            model.EKS_PREFIX + one.id if is_eks else f"ip-{one.address.replace('.', '-')}" for one in self.instances
        ]
        self.simulated.hosts = self.simulated.groups["standby_nodes"] = [*names, "s1", "s2"]
        member = {"busy": True, "jobs": [job(1)]} if jobs else {}
        more = {"addresses": [], "protected_as": "", "labels": {}, "gpus": GPUS}
        self.nodes = {name: {**vars(Cluster.member(name, **member)), **more} for name in names}
        kinds = min(jobs, MOST_KINDS)
        self.demand = Demand(
            work=[Work(f"job {n}", {"gpu": 1 + n % GPUS, "memory": 1000 + n}, jobs // kinds) for n in range(kinds)],
            shapes=dict.fromkeys(names, shape()),
            free={key: {**shape().resources, "gpu": 0} for key in (names if jobs else ())},
            # Only Slurm knows.
            last_busy=dict.fromkeys(names if "slurm" in platform else (), self.simulated.time),
        )

    def require(self, module, options, secret=False):
        self.modules.append(module)
        if module.endswith("_notes"):
            return {"entries": self.simulated.remember(options["name"], options["changes"], options.get("expected"))}
        if module == "hyperpod_controller":
            return {"cluster_arn": "", "addresses": {}, "controller_group": "", "login_group": "", "departed": []}
        found = {"cluster": _CLUSTER, "nodes": self.nodes, "files": [], "addresses": {}, "denied": []}
        return json.loads(json.dumps({**found, "demand": asdict(self.demand)}))

    def _api(self):
        groups = {"p": model.Group("p", len(self.instances), "InService", False, "Compute")}
        cluster = model.Cluster("lab", "arn", "InService", "", self.orchestrator, False, groups, {})
        return SimpleNamespace(
            cluster=lambda: cluster, instances=lambda _: self.instances, addresses={}, locate=lambda *_, **__: None
        )

    def scale(self, **variables):
        self.modules.clear()
        given = {"group": "p", "max": len(self.nodes), "hyperpod_cluster": "lab"}
        run, steps = self.simulated.start("scale", platform=self.platform, **given, **variables)
        run.cluster["orchestrator"], context = self.orchestrator, self.simulated.contexts[run.id]
        with (
            patch.object(Context, "of_task", return_value=context),
            patch.object(site, "connect", return_value=self._api()),
        ):
            record.on_cluster(run, "survey", on_cluster.perform(run, "survey", self), None, context)
        assert list(steps) == []
        return run
