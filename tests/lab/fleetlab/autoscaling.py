"""The autoscaling profile: Kubernetes with Prometheus, an adapter, a worker with a GPU service, and a spare."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from standins import kubernetes as nvidia
from standins.autoscaling import manifests

from . import kubernetes, kubernetes_node, network, rootfs
from . import kubernetes_control_plane as control_plane
from .hosts import Host
from .kubernetes_control_plane import kubectl
from .kubernetes_tree import BUSYBOX, KubernetesTree
from .machine import wait_until

WORKER, STANDBY = Host("gpu01"), Host("gpu03")
GPUS, GPUS_PER_POD = 12, 4
LOAD = f"{manifests.FOLDER}/load"
_ADDRESSES = {"ctl": network.address(10), "gpu01": network.address(11)}
_FLAGS = {
    # With no kube-proxy, the API server must reach the adapter's pod itself.
    "kube-apiserver": "--enable-aggregator-routing",
    "kube-controller-manager": "--horizontal-pod-autoscaler-sync-period=1s",
}
_SERVICE = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "triton"},
    "spec": {
        "selector": {"matchLabels": {"app": "triton"}},
        "template": {
            "metadata": {"labels": {"app": "triton"}},
            "spec": {
                "terminationGracePeriodSeconds": 0,
                "containers": [
                    {"name": "main", "image": BUSYBOX, "resources": {"limits": {"nvidia.com/gpu": GPUS_PER_POD}}}
                ],
            },
        },
    },
}


class PrometheusTree(rootfs.Tree):
    """Two programs on top of the Kubernetes tree."""

    name = "prometheus"
    base = KubernetesTree()
    recipe = ("prometheus", "promtool")

    def build(self, folder):
        (folder / "usr/bin").mkdir(parents=True)
        with self.base.base.unpacked(["prometheus"], folder) as files:
            for program in self.recipe:
                (files / "usr/bin" / program).rename(folder / "usr/bin" / program)


class AutoscalingProfile(kubernetes.KubernetesProfile):
    summary = "Kubernetes 1.34, Prometheus, stand-ins for its adapter and dcgm-exporter"
    tree = PrometheusTree()

    @property
    def groups(self):
        return {"controllers": ("ctl",), "members": (WORKER.name,), "standby_nodes": (STANDBY.name,)}

    def prepare(self, hosts):
        super().prepare(hosts)
        control_plane.prepare(_FLAGS)
        nvidia.advertise(WORKER.folder / "gpus", GPUS)
        nvidia.advertise(STANDBY.folder / "gpus", GPUS_PER_POD)
        for number, host in enumerate(hosts):
            for source in Path(manifests.__file__).parent.glob("*.py"):
                host.put(f"{manifests.FOLDER}/{source.name}", source.read_text())
            host.put(LOAD, str(25 * GPUS_PER_POD))
            (host.disk / "usr/lib64").mkdir(exist_ok=True)
            kubernetes_node.fit_network(host, number, routes=[{"dst": "0.0.0.0/0"}])

    def start(self):
        with ThreadPoolExecutor() as pool:
            workers = pool.map(kubernetes_node.start, (WORKER, STANDBY))
            kubernetes_node.start(control_plane.HOST)
            control_plane.start()
            list(workers)
        items = [kubernetes.DEVICE_PLUGIN, *manifests.stack(BUSYBOX, control_plane.SERVER, _ADDRESSES), _SERVICE]
        kubernetes.join(WORKER.name)
        kubectl("apply", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        metric = "/apis/custom.metrics.k8s.io/v1beta1/namespaces/default/pods/*/site_free_memory"
        ask = control_plane.HOST.command("kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "get", f"--raw={metric}")
        wait_until(lambda: b"triton" in subprocess.run(ask, capture_output=True).stdout, "the adapter's first value")


PROFILES = {"autoscaling": AutoscalingProfile()}
