"""`make bench`: a passive preflight of 8 GPUs against Ansible's fact gathering, on one lab host in one run."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from lab.driver import Cluster
from lab.fleetlab.hosts import Host
from standins import gpu

HOST = "gpu03"
ROUNDS = 5
TASKS_PER_PLAY = 5
TARGET = 2.0


def playbook(cluster, module, tasks):
    return cluster.write_yaml([{"hosts": HOST, "gather_facts": False, "become": True, "tasks": [module] * tasks}])


def seconds(cluster, path):
    started = time.monotonic()
    cluster.play(path)
    return time.monotonic() - started


def measure(cluster):
    gpu.render(Host(HOST).folder / "gpus", "h100", gpus=8)
    cluster.sh(HOST, "cp /bin/sleep /opt/nv-fabricmanager && systemd-run /opt/nv-fabricmanager infinity")
    preflight = {"gpufleet.cluster.gpu_preflight": {"platform": "slurm", "expected_gpus": 8}}
    runs = cluster.module_runs(cluster.play(playbook(cluster, preflight, 1), "-vvv"))[HOST]
    plays = {
        "start-up": playbook(cluster, {}, 0),
        "gpu_preflight": playbook(cluster, preflight, TASKS_PER_PLAY),
        "setup": playbook(cluster, {"ansible.builtin.setup": {}}, TASKS_PER_PLAY),
    }
    # Interleaved, so that a busy moment on the machine slows each alike.
    rounds = [{name: seconds(cluster, path) for name, path in plays.items()} for _ in range(ROUNDS)]
    median = {name: statistics.median(times[name] for times in rounds) for name in plays}
    ours, floor = ((median[name] - median["start-up"]) / TASKS_PER_PLAY for name in ("gpu_preflight", "setup"))
    met = runs == 1 and ours / floor <= TARGET
    print(f"gpu_preflight, 8 stand-in GPUs  {ours:.2f} s in {runs} module run(s)")
    print(f"ansible.builtin.setup           {floor:.2f} s")
    print(
        f"ratio                           {ours / floor:.2f} (target {TARGET:g} or less: {'met' if met else 'MISSED'})"
    )
    return met


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(not measure(Cluster(Path(scratch))))
