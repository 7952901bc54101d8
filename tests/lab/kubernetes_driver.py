"""Drives a Kubernetes lab."""

import json
import secrets
import threading
from contextlib import contextmanager, suppress

from standins import kubernetes as nvidia

from . import kubernetes_objects as objects
from .driver import NOTES, OPEN_NODES, Cluster
from .fleetlab import kubernetes
from .fleetlab.hosts import Host
from .fleetlab.kubernetes_control_plane import SERVER
from .fleetlab.machine import CHECKOUT, LabError, run, wait_until

OURS = "gpufleet.cluster/"
KEEP_OFF = {
    "labels": {"nvidia.com/gpu-driver-upgrade.skip"},
    "annotations": {"cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"},
}
_WORKERS = (*OPEN_NODES, "gpu05")
_WORKLOADS = "deployments,statefulsets,daemonsets,replicasets,jobs,poddisruptionbudgets,pods"
# Kubernetes takes these off by itself.
_AUTOMATIC_TAINTS = "node.kubernetes.io/"


def _by_name(items):
    return {item["metadata"]["name"]: item for item in items}


def _is_ready(pod):
    return kubernetes.is_ready(pod) and "deletionTimestamp" not in pod["metadata"]


class KubernetesCluster(Cluster):
    @staticmethod
    def kubectl(*arguments, stdin=None):
        return run("kubectl", *arguments, stdin=stdin)

    def get(self, *arguments):
        """One object, or a list of them."""
        found = json.loads(self.kubectl("get", *arguments, "--output=json"))
        return found.get("items", found)

    def apply(self, *items):
        listing = {"apiVersion": "v1", "kind": "List", "items": items}
        self.kubectl("apply", "--server-side", "--force-conflicts", "--filename=-", stdin=json.dumps(listing))

    def nodes(self):
        return _by_name(self.get("nodes"))

    def pods(self, app=None, node=None):
        """By name, in the namespace default."""
        filters = [f"--selector=app={app}"] * bool(app) + [f"--field-selector=spec.nodeName={node}"] * bool(node)
        return _by_name(self.get("pods", *filters))

    def is_open(self, name):
        node = self.nodes().get(name)
        return bool(node) and kubernetes.is_ready(node) and not node["spec"].keys() & {"unschedulable", "taints"}

    def is_ready(self, name):
        return kubernetes.is_ready(self.get("node", name))

    def gpus(self, name):
        return kubernetes.gpus_of(self.get("node", name))

    def tokens(self):
        return self.get("secrets", "--namespace=kube-system", "--field-selector=type=bootstrap.kubernetes.io/token")

    def documented_credentials(self, example="kubernetes-rbac"):
        """The account of the example roles, in the variables that AWX's credential sets."""
        self.kubectl("apply", f"--filename={CHECKOUT}/examples/{example}.yml")
        ca = self.scratch / "ca.crt"
        ca.write_text(Host("ctl").run("cat", "/etc/kubernetes/pki/ca.crt"))
        token = self.kubectl("create", "token", "gpufleet", "--namespace=kube-system").strip()
        return {"K8S_AUTH_HOST": SERVER, "K8S_AUTH_API_KEY": token, "K8S_AUTH_SSL_CA_CERT": str(ca)}

    def deploy(self, workload):
        """Apply a pod, Job, Deployment or StatefulSet, and return its pods once all are ready."""
        self.apply(workload)
        app, wanted = workload["metadata"]["name"], workload["spec"].get("replicas", 1)
        wait_until(lambda: sum(map(_is_ready, self.pods(app).values())) == wanted, f"the pods of {app}")
        return self.pods(app)

    def protect(self, app, **limit):
        """Give a workload a disruption budget. Until that is first counted, it refuses for another reason."""
        self.apply(objects.budget(app, **limit))
        wait_until(lambda: self.get("pdb", app)["status"].get("observedGeneration"), f"the budget of {app}")

    def occupy(self, node):
        """Start a Job that runs until `release`."""
        job = f"train-{secrets.token_hex(3)}"
        self.deploy(objects.job(job, node))
        return job

    def release(self, node, job):
        Host(node).run("touch", f"{objects.SIGNALS}/{job}")

    def job_state(self, job):
        """Running, Complete or Failed."""
        reached = {entry["type"] for entry in self.get("job", job)["status"].get("conditions", ())}
        return min(reached & {"Complete", "Failed"}, default="Running")

    def wait_for_job(self, job, state):
        wait_until(lambda: self.job_state(job) == state, f"job {job} to be {state}")

    def stop_kubelet(self, name):
        """Its containers run on, as they do on a node that is cut off."""
        Host(name).run("systemctl", "stop", "kubelet")
        wait_until(lambda: not self.is_ready(name), f"{name} to be NotReady")

    @staticmethod
    def advertise(name, count):
        """Make the node's device plugin offer only count GPUs, from now or from when it starts. None means all."""
        nvidia.advertise(Host(name).folder / "gpus", count)

    @contextmanager
    def without_host_driver(self, name):
        """Also across reboots. Containers still get the driver."""
        host, drop_in = Host(name), "/etc/systemd/system/gpu-standin.service.d/no-driver.conf"
        hide = f"""mv /etc/ld.so.conf.d/gpu-standin.conf /etc; ldconfig
            install -D /dev/stdin {drop_in}"""
        host.run("sh", "-ec", hide, stdin="[Service]\nExecStart=ldconfig\n")
        try:
            yield
        finally:
            host.run("sh", "-ec", f"mv /etc/gpu-standin.conf /etc/ld.so.conf.d; ldconfig; rm -rf {drop_in} /run/nvidia")

    @contextmanager
    def uncordoning(self, name):
        """As a driver's installer does, but again and again. Yields a list that grows with each time."""
        done, times = threading.Event(), []

        def watch():
            while not done.wait(2):
                with suppress(LabError):  # It may not have joined yet.
                    if "already" not in self.kubectl("uncordon", name):
                        times.append(name)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield times
        finally:
            done.set()
            watcher.join()

    @staticmethod
    def has_joined(name):
        """Whether the host holds a kubelet's credentials, whatever the API server lists."""
        return any(
            (Host(name).disk / "etc/kubernetes" / f"{stage}kubelet.conf").is_file() for stage in ("", "bootstrap-")
        )

    def fingerprint(self):
        """All that a refused run must leave alone."""
        nodes = {name: (node["spec"], node["metadata"].get("annotations")) for name, node in self.nodes().items()}
        pods = {pod["metadata"]["uid"] for pod in self.get("pods", "--all-namespaces")}
        files = "find /etc/kubernetes /etc/systemd/system -type f | sort | xargs md5sum"
        return nodes, pods, self.tokens(), {name: Host(name).run("sh", "-c", files) for name in _WORKERS}

    @staticmethod
    def delete(*names):
        """Take nodes out again, for a test that adds them."""
        kubernetes.leave(*names)

    def reset(self):
        self.reset_gpus()
        for name in _WORKERS:
            self.advertise(name, None)
            Host(name).run("sh", "-c", "rm -f /etc/kubernetes/manifests/*; systemctl start containerd ssh")
        self._delete_workloads()
        self.kubectl("delete", "persistentvolumeclaims,persistentvolumes", "--all", "--wait=false")
        self.kubectl("delete", "leases", "-n", "kube-system", "--ignore-not-found", *(f"gpufleet-{n}" for n in NOTES))
        self.apply(kubernetes.DEVICE_PLUGIN)
        kubernetes.revoke_tokens()
        self._restore_membership()
        for name, node in self.nodes().items():
            if name in OPEN_NODES:
                self._open(name, node)
        kubernetes.wait_for_gpus(*OPEN_NODES)

    def _delete_workloads(self):
        """Again and again, since a controller may replace a pod while it is itself deleted."""
        workloads = (_WORKLOADS, "--all-namespaces", f"--selector=!{kubernetes.PERMANENT}")

        def gone():
            if left := self.get(*workloads):
                self.kubectl("delete", *workloads, "--force", "--wait=false", "--ignore-not-found")
            return not left

        wait_until(gone, "the workloads to go")

    def _restore_membership(self):
        nodes = self.nodes()
        if strangers := nodes.keys() - {"ctl", *_WORKERS}:
            self.kubectl("delete", "nodes", "--wait=false", *strangers)
        joined = set(filter(self.has_joined, _WORKERS))
        intact = joined & nodes.keys() & set(OPEN_NODES)
        for name in intact:
            Host(name).run("systemctl", "start", "kubelet")
        if unwanted := ((joined | nodes.keys()) & set(_WORKERS)) - intact:
            kubernetes.leave(*unwanted)
        if missing := set(OPEN_NODES) - intact:
            kubernetes.join(*missing)

    def _open(self, name, node):
        metadata, taints = node["metadata"], node["spec"].get("taints", ())
        ours = {part: {key: None for key in metadata[part] if key.startswith(OURS)} for part in KEEP_OFF}
        ours = {part: {**ours[part], **dict.fromkeys(metadata[part].keys() & KEEP_OFF[part])} for part in KEEP_OFF}
        if any(ours.values()) or node["spec"].keys() & {"unschedulable", "taints"}:
            kept = [taint for taint in taints if taint["key"].startswith(_AUTOMATIC_TAINTS) and "value" not in taint]
            patch = {"metadata": ours, "spec": {"unschedulable": None, "taints": kept}}
            self.kubectl("patch", "node", name, "--type=merge", "--patch", json.dumps(patch))
