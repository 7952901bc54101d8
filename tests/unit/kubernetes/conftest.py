"""The modules' logic, called as the modules call it, on the stand-in API server."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import despite_failures
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import cluster, drain, eviction
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.reading import read
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes.smoke import Prover
from ansible_collections.gpufleet.cluster.plugins.modules import (
    kubernetes_cluster_info,
    kubernetes_drain,
    kubernetes_trials,
)
from standins.api_server import NODES, Server


def defaults(module):
    return {name: option.get("default") for name, option in module.ARGUMENT_SPEC.items()}


class Site(Server):
    DEFAULTS = defaults(kubernetes_drain)
    JOINING = "gpufleet/1 joining: me: (run 0000aa)"

    def change(self, check=False, **options):
        given = {**self.DEFAULTS, "actor": "me", "nodes": ["n1"], **options}
        return despite_failures(lambda: drain.run(self, given, check))

    def wait(self, **options):
        given = {**self.DEFAULTS, "nodes": ["n1"], "timeout": 0, "linger": 0, **options}
        return eviction.wait_until_empty(self, given, False)

    def describe(self, **options):
        return cluster.describe(self, {**defaults(kubernetes_cluster_info), "host": "h", "api_key": "k", **options})

    def prove(self, wanted=None, **options):
        gpus = {"gpus": 2, "resources": {"nvidia.com/gpu": 2}, "limits": {"nvidia.com/gpu": 2}, **(wanted or {})}
        given = {"wanted": {"n1": gpus}, "attempt": "a1", "marker": self.JOINING, "image": "i", "command": "true"}
        prover = Prover(self, {**defaults(kubernetes_trials), **given, **options})
        prover.advance(0)
        return prover

    def node(self, name="n1"):
        return read(self)[name]

    def offer(self, count):
        self.patch(f"{NODES}/n1", {"status": {"allocatable": {"nvidia.com/gpu": str(count)}}})

    def holds(self):
        return {f"{taint['key'].rpartition('/')[2]}:{taint['effect']}" for taint in self.node().taints}

    def add_slice(self, node, *types, generation=1):
        devices = [
            {"attributes": {"type": {"string": kind}, "productName": {"string": "NVIDIA H100"}}} for kind in types
        ]
        spec = {"driver": "gpu.nvidia.com", "nodeName": node, "pool": {"name": node, "generation": generation}}
        path = f"/apis/resource.k8s.io/v1/resourceslices/{node}-{generation}"
        self.put(path, {"metadata": {}, "spec": {**spec, "devices": devices}})


@pytest.fixture
def api():
    site = Site()
    site.add_node("n1")
    return site
