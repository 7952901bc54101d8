"""The campaign on Kubernetes, and on OpenPAI's."""

from lab.fleetlab import kubernetes
from lab.fleetlab.machine import wait_until
from lab.fleetlab.openpai import DEPLOY, DEV_BOX

from .site import Site, read_files, sh
from .standings import CLOSED, OPEN
from .traffic import KubernetesTraffic, watch

_SILENT = {"node.kubernetes.io/unreachable", "node.kubernetes.io/not-ready"}


class KubernetesSite(Site):
    traffic_type = KubernetesTraffic
    control_plane = "kube-apiserver"
    stop_signal = "KILL"
    over_ssh = (("fleet_controller", "ctl"),)
    # Nothing in the lab labels a new node with its GPU model, so it would be a pool of its own.
    one_budget = (("fleet_kubernetes_pool_label", "kubernetes.io/os"),)

    @property
    def edited_folders(self):
        return {self.node: "/etc/kubernetes"}

    def readings(self):
        now = {name: OPEN for name in self.cluster.nodes() if name != "ctl"}
        yield now
        fields = ("spec.unschedulable", "spec.taints[*].effect", 'status.conditions[?(@.type=="Ready")].status')
        for event, name, cordoned, effects, ready in watch("nodes", "metadata.name", *fields):
            is_open = ready == "True" and not cordoned and set(effects.split()) <= {"PreferNoSchedule"}
            now = {**now, name: OPEN if is_open else CLOSED}
            now = {node: now[node] for node in now.keys() - {"ctl", name if event == "DELETED" else ""}}
            yield now

    def _nodes_if_the_others_answer(self):
        """Well after the API server's restart, Kubernetes may still take a node for dead for some seconds."""
        nodes = self.cluster.nodes()
        taints = [taint for name in nodes.keys() - {self.node} for taint in nodes[name]["spec"].get("taints", [])]
        return None if any(taint["key"] in _SILENT for taint in taints) else nodes

    def state(self):
        nodes = {
            name: [node["spec"], node["metadata"]["labels"], node["metadata"].get("annotations")]
            for name, node in wait_until(self._nodes_if_the_others_answer, "the other nodes to answer").items()
        }
        on_node = sh(self.node, "systemctl show kubelet -p UnitFileState; find /etc/kubernetes -type f | sort")
        return {"nodes": nodes, "standings": self.standings.now, self.node: on_node.splitlines()}

    def files(self):
        """kubeadm writes them, with new keys each time."""
        return {}

    def leftovers(self):
        leases = self.cluster.get("leases", "-A", "--field-selector=metadata.name=gpufleet")
        pods = [pod for pod in self.cluster.get("pods", "-A") if pod["spec"]["containers"][0]["name"] == "smoke"]
        found = [*self.cluster.tokens(), *leases, *(pod for pod in pods if "deletionTimestamp" not in pod["metadata"])]
        return [f"{thing['kind']} {thing['metadata']['name']}" for thing in found]

    def resume_by_hand(self):
        self.cluster.kubectl("uncordon", self.node)

    def add_by_hand(self):
        kubernetes.join(self.node)

    def remove_by_runbook(self):
        self.traffic.wait_for_start(self.node)
        self.cluster.kubectl("drain", self.node, "--force", "--ignore-daemonsets")


class OpenpaiSite(KubernetesSite):
    @property
    def edited_folders(self):
        return {DEV_BOX.name: f"{DEPLOY}/cluster-cfg"}

    def state(self):
        return {**super().state(), "pushed": self.cluster.pushed(), "services": self.cluster.services()}

    def files(self):
        found = read_files(DEV_BOX.name, f"{DEPLOY}/cluster-cfg", f"{DEPLOY}/kubespray/inventory")
        return {name: line for name, line in found.items() if "/.gpufleet/" not in name}

    def leftovers(self):
        """The join tokens are kubespray's, which leaves them to expire."""
        found = [thing for thing in super().leftovers() if not thing.startswith("Secret ")]
        return [*found, *sh(DEV_BOX.name, f"find {DEPLOY} -name '*pending*'").split()]
