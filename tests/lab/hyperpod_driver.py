"""Drives a HyperPod lab."""

from .driver import Cluster
from .fleetlab import hyperpod_machines, network
from .fleetlab.hosts import Host
from .kubernetes_driver import KubernetesCluster
from .slurm_driver import SlurmCluster


class Pod:
    """The stand-in's side."""

    aws = staticmethod(hyperpod_machines.control)
    defaults = Cluster.defaults  # Not Slurm's, which name gpu01.

    def instances(self):
        """The workers by their scheduler's names, oldest first."""
        return {self.name_of(node): node for node in self.aws()["nodes"] if node["group"] == "gpu" and node["id"]}

    def requests(self, operation):
        return [entry["request"] for entry in self.aws()["log"] if entry["operation"] == operation]

    def deleted(self):
        return self._batches("BatchDeleteClusterNodes")

    def replaced(self):
        return self._batches("BatchReplaceClusterNodes")

    def _batches(self, operation):
        """The ids in each request, less the one that only tries the permission."""
        batches = (request["NodeIds"] for request in self.requests(operation))
        return [sorted(batch) for batch in batches if batch != ["i-" + "0" * 17]]

    def host_of(self, instance):
        return next(name for n, name in enumerate(self.profile.hosts, 10) if network.address(n) == instance["address"])

    def is_alive(self, instance):
        return (Host(self.host_of(instance)).folder / "init.pid").exists()

    def reset(self):
        """Instances take too long to put back, so each test starts from what the last one left."""
        self.aws(log=[])


class SlurmPod(Pod, SlurmCluster):
    def name_of(self, instance):
        return self.host_of(instance)


class EksPod(Pod, KubernetesCluster):
    def name_of(self, instance):
        return f"hyperpod-{instance['id']}"
