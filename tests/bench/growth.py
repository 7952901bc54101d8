"""`make bench`: CPU time and peak memory for 3,000 nodes against 300, in one run. It needs no lab.

Each job acts on a tenth of the nodes, so that the batch grows with the cluster. Name jobs to run only those.
"""

import gc
import os
import sys
import tempfile
import time
import tracemalloc
from dataclasses import asdict
from pathlib import Path

from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import conf_files
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _hostlist, _masking
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._file_edit import TextFile
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._kubespray import addresses, inventory
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._pai import records
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm_conf import add, gres
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm_conf.config import Config
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._slurm_conf.remove import remove
from standins.simulated_cluster import Cluster
from timing import verdict

SMALL, LARGE = 300, 3000
ROUNDS = 3
# Linear growth gives 10, and quadratic 100.
TARGET = 15.0
LAYOUT = """\
machine-sku:
  box: {mem: 512Gi, cpu: {vcore: 64}, computing-device: {type: nvidia.com/gpu, model: V100, count: 1}}
machine-list:
  - {hostname: master, hostip: 10.255.0.1, machine-type: box, pai-master: "true"}
"""
SERVICES = """\
hivedscheduler:
  config: |
    virtualClusters:
      default:
        virtualCells:
        - {{cellType: pool.node, cellNumber: {0}}}
    physicalCluster:
      skuTypes:
        box: {{gpu: 1, cpu: 8, memory: 64Gi}}
      cellTypes:
        node: {{childCellType: box, childCellNumber: 1, isNodeLevel: true}}
        pool: {{childCellType: node, childCellNumber: {0}}}
      physicalCells:
      - cellType: pool
        cellChildren:
"""


def machines(size):
    """The members and the new nodes, each with its address."""
    every = [(f"n{number}", f"10.0.{number >> 8}.{number & 255}") for number in range(1, size + size // 10 + 1)]
    return dict(every[:size]), dict(every[size:])


def each(line, hosts):
    return "".join(line.format(name=name, ip=ip) for name, ip in hosts.items())


def anywhere(_path):
    return True


# Each of these prepares a job, which says whether its result is right.


def hostlists(size):
    names = [f"n{number}" for number in range(size * 3) if number % 3 != 1]

    def job():
        folded = _hostlist.fold(_hostlist.typed("\n".join(names)))
        fewer = _hostlist.without(_hostlist.extended(folded, ["n99999"]), set(range(0, len(names), 10)))
        return len(_hostlist.expand(fewer)) == len(names) - len(names) // 10 + 1

    return job


def slurm_files(size):
    members, new = machines(size)
    some = list(members)[::10]
    files = {
        "slurm.conf": f"Include nodes.conf\nPartitionName=p Nodes=n[1-{size}]\n",
        "nodes.conf": each("NodeName={name} NodeAddr={ip} Gres=gpu:8\n", members),
        "gres.conf": each("NodeName={name} Name=gpu File=/dev/nvidia[0-7]\n", members),
        "topology.conf": "".join(f"SwitchName=s{n} Nodes=n[{n}-{n + 19}]\n" for n in range(1, size, 20)),
    }

    def job():
        for name, text in files.items():
            Path(name).write_text(text)
        config = Config.load(map(asdict, conf_files.read_all("slurm.conf")))
        config = add.define(config, some, {"NodeAddr": ",".join(new.values())}, anywhere)
        config = add.define(config, list(new), {"Gres": "gpu:8"}, anywhere)
        config = add.join_partitions(config, list(new), ["p"], anywhere)
        config = add.attach(gres.describe_gpus(config, list(new), "gpu:8", None, anywhere), list(new), "s1")
        config = remove(config, some)
        return len(config.nodes()) == size and len(config.instructions()) > len(some)

    return job


def kubespray(text, new):
    def job():
        grown = inventory.add(text, [addresses.NewHost(*host) for host in new.items()])
        return inventory.remove(grown, new) == text and max(new) in _masking.masked(grown)

    return job


def kubespray_ini(size):
    members, new = machines(size)
    return kubespray("[all]\n" + each("{name} ip={ip}\n", members) + "[kube_node]\n" + each("{name}\n", members), new)


def kubespray_yaml(size):
    members, new = machines(size)
    return kubespray("kube_node:\n  hosts:\n" + each("    {name}:\n      ip: {ip}\n", members), new)


def openpai_files(size):
    members, new = machines(size)
    layout = LAYOUT + each('  - {{hostname: {name}, hostip: {ip}, machine-type: box, pai-worker: "true"}}\n', members)
    services = SERVICES.format(size) + each("        - cellAddress: {name}\n", members)
    before = records.Records(TextFile("layout", layout, ""), TextFile("services", services, ""))
    unset = {f"openpai_{key}": None for key in ("machine_type", "sku", "hived_sku", "cell_type", "virtual_cluster")}
    alike = {"settings": {**unset, "kubespray_addresses": None}, "gpus": [{"name": "Tesla V100"}]}
    candidates = {name: {**alike, "facts": {"ip": ip, "login": ip}} for name, ip in new.items()}

    def job():
        grown = records.add(before, candidates, list(new))
        return grown.services != before.services and records.remove(grown, dict.fromkeys(new)) == before

    return job


def selection(size):
    def job():
        by_name = Cluster(size).play("remove", check=True, nodes=f"n[1-{size // 10}]")
        by_state = Cluster(size).play("drain", check=True, idle=True, max_unavailable="10%", select="count=2")
        return all(not run.error and len(run.nodes) == size // 10 for run in (by_name, by_state))

    return job


def saved_plan(size):
    def job():
        cluster = Cluster(size)
        cluster.play("drain", plan=cluster.plan("drain", nodes=f"n[1-{size // 10}]"))
        return len(cluster.closed) == size // 10

    return job


JOBS = (hostlists, slurm_files, openpai_files, kubespray_ini, kubespray_yaml, selection, saved_plan)


def seconds(job, times):
    """With the collector off: its full passes take time in step with a job, but a small job ends before the first."""
    gc.collect()
    gc.disable()
    started = time.process_time()
    if not all(job() for _ in range(times)):
        sys.exit("The result is wrong.")
    elapsed = time.process_time() - started
    gc.enable()
    return elapsed / times


def peak_megabytes(job):
    """In a pass of its own, as tracing slows the job."""
    gc.collect()
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(prepare):
    small, large = prepare(SMALL), prepare(LARGE)
    small()  # What is loaded once would flatter the ratio.
    # Interleaved, so that a busy moment on the machine slows each alike.
    rounds = [(seconds(small, 3), seconds(large, 1)) for _ in range(ROUNDS)]
    figures = {
        "s": [min(times) for times in zip(*rounds, strict=True)],
        "MB": [peak_megabytes(small), peak_megabytes(large)],
    }
    cells = (f"{few:7.3f} and {many:7.3f} {unit}: {many / few:4.1f}" for unit, (few, many) in figures.items())
    print(f"{prepare.__name__.replace('_', ' '):16}{'   '.join(cells)}", flush=True)
    return max(many / few for few, many in figures.values())


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    print(f"{SMALL:,} and {LARGE:,} nodes")
    worst = max(measure(job) for job in JOBS if job.__name__ in sys.argv or len(sys.argv) == 1)
sys.exit(not verdict("worst ratio", worst, TARGET))
