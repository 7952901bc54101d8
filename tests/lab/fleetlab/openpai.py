"""The OpenPAI profile: the Kubernetes cluster, and a dev box with stand-ins for paictl and kubespray."""

import os

from standins import kubespray, paictl

from . import kubernetes_control_plane as control_plane
from . import network
from .hosts import Host
from .kubernetes import KubernetesProfile
from .machine import STATE
from .slurm import CANDIDATES, MEMBERS

DEV_BOX = Host("devbox")
HOME = "/home/ops"
DEPLOY = f"{HOME}/pai-deploy"
_OPS = 2000


def as_operator(script, stdin=None):
    return DEV_BOX.run("runuser", "--login", "ops", "--command", script, stdin=stdin)


class OpenpaiProfile(KubernetesProfile):
    summary = "Kubernetes 1.34, and a dev box with stand-ins for paictl and kubespray"
    driver = "lab.openpai_driver:OpenpaiCluster"

    @property
    def groups(self):
        return {**super().groups, "dev_boxes": (DEV_BOX.name,)}

    @property
    def variables(self):
        return {"fleet_platform": "openpai", "fleet_controller": DEV_BOX.name}

    def addresses(self, *names):
        return {name: network.address(10 + self.hosts.index(name)) for name in names}

    def prepare(self, hosts):
        super().prepare(hosts)
        master, workers = self.addresses("ctl"), self.addresses(*MEMBERS)
        inventory = paictl.hosts(master, workers)
        config = {**paictl.config_files(master, workers), "hosts.yml": inventory}
        files = {
            **{f"{DEPLOY}/cluster-cfg/{name}": text for name, text in config.items()},
            **{f"{DEPLOY}/kubespray/{name}": text for name, text in kubespray.files("2.11").items()},
            f"{DEPLOY}/kubespray/inventory/pai/hosts.yml": inventory,
            f"{DEPLOY}/kubespray/inventory/pai/openpai.yml": "bin_dir: /usr/bin\n",
            # For fleet_platform: kubernetes.
            **{f"{HOME}/kubespray/{name}": text for name, text in kubespray.files("2.31").items()},
            f"{HOME}/kubespray/inventory/lab/group_vars/all.yml": "bin_dir: /usr/bin\n",
            f"{HOME}/.ssh/id_ed25519": (STATE / "ssh/user").read_text(),
            f"{HOME}/.ssh/known_hosts": (STATE / "ssh/known_hosts").read_text(),
            f"{HOME}/.ssh/config": "KexAlgorithms curve25519-sha256\n",
        }
        for path, text in files.items():
            DEV_BOX.put(path, text, 0o600)
        DEV_BOX.put(f"{DEPLOY}/pai/paictl.py", paictl.PROGRAM.read_text(), 0o755)
        home = DEV_BOX.disk / HOME.lstrip("/")
        for path in (home, *home.rglob("*")):
            os.chown(path, _OPS, _OPS)

    def start(self):
        super().start()
        # The preflight wants OpenPAI's runtime, though the lab's kubelets use containerd.
        for name in (*MEMBERS, *CANDIDATES):
            Host(name).run("systemctl", "enable", "--now", "docker")
        as_operator("mkdir .kube && cat > .kube/config", control_plane.KUBECONFIG.read_text())
        for command in (f"config push -p {DEPLOY}/cluster-cfg -m service", "service start"):
            as_operator(f"{DEPLOY}/pai/paictl.py {command}", f"{paictl.CLUSTER_ID}\n")


PROFILES = {"openpai": OpenpaiProfile()}
