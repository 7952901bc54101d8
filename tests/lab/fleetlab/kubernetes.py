"""The Kubernetes profile: a kubeadm cluster of two GPU workers, and three machines that could join it."""

import json
from concurrent.futures import ThreadPoolExecutor

from standins import kubernetes as nvidia

from . import gpus, kubernetes_node, mpi
from . import kubernetes_control_plane as control_plane
from .hosts import Host
from .kubernetes_control_plane import kubectl
from .kubernetes_tree import BUSYBOX, KubernetesTree
from .machine import STATE, wait_until
from .profiles import Profile
from .slurm import CANDIDATES, MEMBERS

# The label of workloads that belong to the lab, which a driver's reset leaves alone.
PERMANENT = "lab/permanent"
DEVICE_PLUGIN = nvidia.daemon_set(BUSYBOX, {PERMANENT: "true"})
GPU_LABELS = {"nvidia.com/gpu.product": "NVIDIA-H100-80GB-HBM3"}
# It wants the kernel's build configuration, which a host does not have.
REGISTRATION = {"ignorePreflightErrors": ["SystemVerification"]}
_BIN = STATE / "bin"


class KubernetesProfile(Profile):
    summary = "Kubernetes 1.34, kubeadm, containerd"
    tree = KubernetesTree()
    driver = "lab.kubernetes_driver:KubernetesCluster"

    @property
    def groups(self):
        return {"controllers": ("ctl",), "members": MEMBERS, "new_nodes": tuple(CANDIDATES)}

    @property
    def variables(self):
        return {"fleet_platform": "kubernetes", "fleet_kubeadm_registration": REGISTRATION}

    @property
    def environment(self):
        return {"KUBECONFIG": str(control_plane.KUBECONFIG), "KUBECACHEDIR": f"{STATE}/kube-cache", "PATH": str(_BIN)}

    def prepare(self, hosts):
        gpus.build_libraries()
        _BIN.mkdir(exist_ok=True)
        (_BIN / "kubectl").symlink_to(self.tree.path / "usr/bin/kubectl")
        control_plane.prepare()
        for number, host in enumerate(hosts):
            kubernetes_node.fit(host, number)
            if host.name in (*MEMBERS, *CANDIDATES):
                gpus.fit(host, CANDIDATES.get(host.name, []))
                mpi.fit(host)

    def start(self):
        with ThreadPoolExecutor() as pool:
            workers = pool.map(kubernetes_node.start, [Host(name) for name in (*MEMBERS, *CANDIDATES)])
            kubernetes_node.start(control_plane.HOST)
            control_plane.start()
            list(workers)
        kubectl("apply", "--filename=-", stdin=json.dumps(DEVICE_PLUGIN))
        revoke_tokens()
        join(*MEMBERS)
        wait_for_gpus(*MEMBERS)


def nodes():
    return {node["metadata"]["name"]: node for node in json.loads(kubectl("get", "nodes", "-o", "json"))["items"]}


def is_ready(node):
    return any(entry["type"] == "Ready" and entry["status"] == "True" for entry in node["status"].get("conditions", ()))


def gpus_of(node):
    return int(node["status"].get("allocatable", {}).get("nvidia.com/gpu", 0))


def is_usable(node):
    return is_ready(node) and gpus_of(node) == gpus.COUNT and not node["spec"].get("taints")


def wait_for_gpus(*names):
    wait_until(
        lambda: {name for name, node in nodes().items() if is_usable(node)} >= set(names),
        f"{', '.join(names)} to be Ready, untainted and offering GPUs",
    )


def revoke_tokens():
    kubectl("delete", "secrets", "--namespace=kube-system", "--field-selector=type=bootstrap.kubernetes.io/token")


def join(*names):
    """With kubeadm, and open to pods at once."""
    token = control_plane.HOST.run("kubeadm", "token", "create", "--ttl=10m").strip()
    cluster_info = kubectl("get", "configmap/cluster-info", "-n", "kube-public", "-o", "jsonpath={.data.kubeconfig}")
    config = {
        "apiVersion": control_plane.KUBEADM_API,
        "kind": "JoinConfiguration",
        "discovery": {"file": {"kubeConfigPath": "/run/lab-discovery"}, "tlsBootstrapToken": token},
        "nodeRegistration": REGISTRATION,
    }

    def join_one(host):
        host.run("tee", "/run/lab-discovery", stdin=cluster_info)
        host.run("systemctl", "enable", "--quiet", "kubelet")  # A removal disables it.
        host.run("kubeadm", "join", "--config=/dev/stdin", stdin=json.dumps(config))

    with ThreadPoolExecutor() as pool:
        list(pool.map(join_one, map(Host, names)))
    control_plane.HOST.run("kubeadm", "token", "delete", token)
    wait_until(lambda: nodes().keys() >= set(names), "the kubelets to register")  # kubeadm does not wait for that.
    kubectl("label", "--overwrite", "nodes", *names, *(f"{key}={value}" for key, value in GPU_LABELS.items()))


def leave(*names):
    """From any state, half joined too."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: Host(name).run("kubeadm", "reset", "--force"), names))
    kubectl("delete", "nodes", "--ignore-not-found", *names)
    for name in names:  # Kubernetes takes a minute to notice them.
        kubectl("delete", "pods", "--all-namespaces", "--force", f"--field-selector=spec.nodeName={name}")


PROFILES = {"kubernetes": KubernetesProfile()}
