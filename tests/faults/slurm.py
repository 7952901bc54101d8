"""The campaign on Slurm, and on HyperPod's."""

import re

from lab.fleetlab.hosts import Host
from lab.fleetlab.hyperpod import WORKERS
from lab.fleetlab.machine import wait_until

from .site import Site, read_files, sh
from .stages import STAGES
from .standings import CLOSED, OPEN, polled, those
from .traffic import BRIEFLY, SlurmTraffic

_OUR_UNITS = "/etc/systemd/system/slurmd.service.d"
_FIELDS = "NodeList:0|,Partition:0|,Gres:0|,Features:0|,Reason:0"


def _standings():
    listing = Host("ctl").run(*BRIEFLY, "sinfo", "-ahN", "-O", "NodeList:0|,StateComplete:0")
    states = dict(line.split("|") for line in listing.split())
    return {name: CLOSED if re.search("drain|down|maint|unknown", states[name]) else OPEN for name in sorted(states)}


class SlurmSite(Site):
    traffic_type = SlurmTraffic
    control_plane = "slurmctld"
    stop_signal = "TERM"
    books = True
    over_ssh = one_budget = ()
    edited_folders = dict.fromkeys(("ctl", "gpu02", Site.node), "/etc/slurm")

    def readings(self):
        return polled(_standings)

    def state(self):
        nodes = sh("ctl", f"sinfo -ahN -O '{_FIELDS}'").splitlines()
        slurmd = Host(self.node).is_on and sh(self.node, "systemctl show slurmd -p ActiveState -p UnitFileState")
        return {"nodes": sorted(nodes), "standings": _standings(), "slurmd": slurmd}

    def files(self):
        """Not of a node that takes them from the controller, as it may be off."""
        left_out = ("gpu04", "gpu05", *[self.node] * (self.cluster.profile.distribution == "configless"))
        hosts = [host for host in self.cluster.profile.hosts if host not in left_out]
        return {name: line for host in hosts for name, line in read_files(host, "/etc/slurm").items()}

    def leftovers(self):
        return sh(
            "ctl",
            "{ scontrol -o show reservation; scontrol -ao show partition; squeue -ah -o %j; } | grep gpufleet;"
            "flock -n /run/gpufleet.lock true || echo the lock; ls /var/lib/gpufleet/*pending* 2>/dev/null || true",
        ).splitlines()

    def wipe_node(self):
        """It is a new machine again, with another munge key."""
        sh(
            self.node,
            f"find /etc/slurm -type f ! -name plugstack.conf -delete; rm -rf {_OUR_UNITS}/* /var/lib/gpufleet;"
            "head -c 128 /dev/urandom > /etc/munge/munge.key;"
            "systemctl daemon-reload; systemctl reset-failed; systemctl try-restart munge",
        )

    def resume_by_hand(self):
        sh("ctl", f"scontrol update NodeName={self.node} State=RESUME")

    def add_by_hand(self):
        self.start("add", after=self.changes["add"].index("Join closed") + 1).finish(False)
        wait_until(lambda: "unknown" not in self.cluster.nodes().get(self.node, ["unknown"])[0], "slurmd to register")
        self.resume_by_hand()

    def remove_by_runbook(self):
        """HyperPod's: list the idle nodes, and then set them down. Jobs arrive in between."""
        self.traffic.flowing.clear()
        idle = wait_until(lambda: re.findall(self.node, sh("ctl", "sinfo --noheader --state=idle -N -o %N")), "a lull")
        self.traffic.flowing.set()
        self.traffic.wait_for_start(self.node)
        sh("ctl", f"scontrol update NodeName={idle[0]} State=Down Reason=Termination")


class HyperPodSite(SlurmSite):
    """Each new instance has another name. The example lifecycle script starts it closed."""

    def __init__(self, cluster, seed):
        cluster.aws(start_closed=WORKERS, linger=1)
        super().__init__(cluster, seed)

    def new_node(self):
        return {"fleet_group": "gpu", "fleet_count": 3}

    def prepare(self, name):
        """Its machine may not exist."""

    def come_to_rest(self, name):
        super().come_to_rest(name)
        if STAGES[name].leaves == OPEN:
            self.node = list(self.cluster.instances())[-1]
        else:
            wait_until(lambda: self.node not in self.cluster.nodes(), "HyperPod to drop the node")

    def state(self):
        nodes = sh("ctl", f"sinfo -ahN -O '{_FIELDS}'").replace(self.node, "new").splitlines()
        statuses = [instance["status"] for instance in self.cluster.instances().values()]
        return {"nodes": sorted(nodes), "open": len(those(OPEN, _standings())), "instances": statuses}

    def files(self):
        """HyperPod writes them all."""
        return {}

    def leftovers(self):
        aws = self.cluster.aws()
        return [*super().leftovers(), *aws["tags"], *aws["violations"]]

    def wipe_node(self):
        pass
