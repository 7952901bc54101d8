"""`make bench`: draining and removing many nodes that have no slurmd, on a real controller."""

import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from lab.driver import connect
from timing import medians, seconds, show, verdict

DRAINED = "g[0001-0100]"
ON_CONTROLLER = {"delegate_to": "ctl", "become": True}
ASLEEP, AWAKE = "State=CLOUD", "State=IDLE NodeAddr=127.0.1.[1-100]"


def configure(cluster, count, kind=ASLEEP):
    cluster.sh(
        "ctl",
        "sed -i -e /NodeName=g.0001/d -e /PartitionName=wide/d /etc/slurm/slurm.conf;"
        f"echo 'NodeName=g[0001-{count:04}] {kind}' >> /etc/slurm/slurm.conf;"
        f"echo 'PartitionName=wide Nodes=gpu01,g[0001-{count:04}]' >> /etc/slurm/slurm.conf;"
        "systemctl reset-failed; systemctl restart slurmctld; sinfo",
    )
    cluster.reset()


def drain(cluster, hosts, *tasks, arguments=()):
    playbook = cluster.write_yaml([{"hosts": hosts, "gather_facts": False, "tasks": tasks}])
    time.sleep(11)  # slurmctld saves the last undrain, and five seconds later is ready to save a drain at once.
    taken = seconds(lambda: cluster.start(playbook, *arguments).process.wait())
    assert len(cluster.sh("ctl", f"sinfo -ahN -t drain -n {DRAINED} -o %N").split()) == 100
    cluster.sh("ctl", f"scontrol update NodeName={DRAINED} State=UNDRAIN")
    return taken


def measure_draining(cluster):
    ours = {"gpufleet.cluster.slurm_drain": {"nodes": DRAINED}, "become": True}
    # These are reserved first, which uses up a save. So the drain waits for the next, as on a busy controller.
    configure(cluster, 100, ASLEEP)
    show("slurm_drain, 100 powered-down nodes", f"{drain(cluster, 'ctl', ours):.2f} s")
    configure(cluster, 100, AWAKE)
    floor = {"command": f"scontrol update NodeName={DRAINED} State=DRAIN Reason=bench", "become": True}
    median = medians({"ours": partial(drain, cluster, "ctl", ours), "floor": partial(drain, cluster, "ctl", floor)}, 7)
    commands = ("scontrol show node %s", "scontrol update NodeName=%s State=DRAIN Reason=bench", "squeue -h -w %s")
    inventory = cluster.write_yaml({"many": {"hosts": {"g[0001:0100]": None}}})
    per_node = drain(
        cluster,
        "many",
        *({"command": command % "{{ inventory_hostname }}", **ON_CONTROLLER} for command in commands),
        arguments=("--forks=5", "-i", cluster.inventory, "-i", inventory),
    )
    show("slurm_drain, 100 nodes", f"{median['ours']:.2f} s")
    show("one task with one scontrol call", f"{median['floor']:.2f} s")
    show("three delegated tasks per node", f"{per_node:.1f} s, {per_node / median['ours']:.0f} times slurm_drain")
    return verdict("ratio to the one call", median["ours"] / median["floor"], 1.5)


def remove(cluster, count):
    configure(cluster, count)
    assert f"g{count:04}" in cluster.nodes()
    taken = seconds(lambda: cluster.play("remove_nodes", fleet_nodes=f"g[0001-{count:04}]"))
    assert "g0001" not in cluster.sh("ctl", "scontrol show node")
    return taken


def measure_removing(cluster):
    median = medians({count: partial(remove, cluster, count) for count in (10, 1000)}, 3)
    for count, taken in median.items():
        show(f"remove_nodes, {count:,} nodes", f"{taken:.1f} s")
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    return verdict("ratio", median[1000] / median[10], 2) & verdict("the largest process, in MB", megabytes, 400)


with tempfile.TemporaryDirectory() as scratch:
    lab = connect(Path(scratch))
    lab.play("add_nodes", fleet_nodes="gpu[03-04]")
    sys.exit(not measure_removing(lab) & measure_draining(lab))
