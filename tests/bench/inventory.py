"""`make bench`: listing 10,000 nodes from each source, against a static inventory of the same. It needs no lab.

The clusters are stand-ins that answer at once, so this measures the plugin and not a network or a controller.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from standins.listings import kubernetes, slurm
from standins.sagemaker.cluster import Cluster, group
from standins.sagemaker.server import SageMaker

NODES = 10_000
TARGET_RATIO, TARGET_MB = 2.0, 500
# The smallest page is HyperPod's, of 100.
TARGET_CALLS = NODES // 50
MACHINES = {f"gpu{n:05}": f"10.0.{n >> 8}.{n & 255}" for n in range(NODES)}
BUSY = list(MACHINES)[::2]
# A process starts with its parent's peak memory, so a small one stands between.
MEASURING = """\
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def on_slurm(folder):
    nodes = (slurm.node(name, address, partitions=f"rack{name[3:6]}") for name, address in MACHINES.items())
    prefix = slurm.install(folder / "slurm", nodes, jobs=BUSY)
    return {"type": "slurm", "prefix": str(prefix)}, lambda: len(slurm.calls(prefix))


def on_kubernetes(folder):
    """With the bulk of real nodes: 60 labels, 30 images and three DaemonSets each."""
    labels = {f"feature.node.kubernetes.io/cpu-cpuid.FLAG{n}": "true" for n in range(60)}
    images = [
        {"names": [f"registry/image{n}@sha256:{n:064}", f"registry/image{n}:1"], "sizeBytes": n} for n in range(30)
    ]
    nodes = [kubernetes.node(name, address, labels=labels) for name, address in MACHINES.items()]
    for node in nodes:
        node["status"]["images"] = images
    pods = [kubernetes.pod(name, "DaemonSet", gpus=0) for name in MACHINES] * 3 + list(map(kubernetes.pod, BUSY))
    server = kubernetes.ApiServer(nodes, pods)
    return {"type": "kubernetes", "kubeconfig": server.kubeconfig(folder / "kubeconfig")}, lambda: len(server.calls)


def on_hyperpod(folder):
    server = SageMaker(Cluster([group(f"gpu{n}", NODES // 10, "Compute") for n in range(10)]))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    connection = {"region": "us-west-2", "endpoint_url": server.url, "access_key": "BENCH", "secret_key": "bench"}
    return {"type": "hyperpod", "cluster_name": Cluster.name, **connection}, lambda: len(server.log)


def on_openpai(folder):
    head = "machine-sku:\n  box: {mem: 2Ti, computing-device: {model: H100, count: 8}}\nmachine-list:\n"
    worker = '  - hostname: {}\n    hostip: {}\n    machine-type: box\n    pai-worker: "true"\n'
    (folder / "layout.yaml").write_text(head + "".join(worker.format(*machine) for machine in MACHINES.items()))
    return {"type": "openpai", "path": "layout.yaml"}, lambda: 0


def ansible_inventory(source, output, *options):
    """The seconds that it took, and its peak memory in MB."""
    argv = [Path(sys.executable).with_name("ansible-inventory"), "-i", source, "--list", "--output", output, *options]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "K8S_"))}
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", MEASURING, *argv],
        cwd=Path(__file__).parents[2],
        env={**inherited, "AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "127.0.0.1", "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        check=True,
    )
    return time.monotonic() - started, int(done.stdout) * 1024 / 1e6


def contents(path):
    listed = json.loads(path.read_text())
    return listed.pop("_meta")["hostvars"], {name: sorted(found.get("hosts", ())) for name, found in listed.items()}


def write_static(path, hostvars, groups):
    """In JSON's syntax, which Ansible loads three times as fast as block YAML, so that the comparison is a hard one."""
    children = {name: {"hosts": dict.fromkeys(hosts)} for name, hosts in groups.items() if name != "all"}
    path.write_text(json.dumps({"all": {"hosts": hostvars, "children": children}}))


def measure(build, folder):
    source, count_calls = build(folder)
    dynamic, static, output = folder / "fleet.yml", folder / "static.yml", folder / "listed.json"
    dynamic.write_text(json.dumps({"plugin": "gpufleet.cluster.fleet", "sources": [source]}))
    seconds, megabytes = ansible_inventory(dynamic, output)
    listed, calls = contents(output), count_calls()
    write_static(static, *listed)
    static_seconds, static_megabytes = ansible_inventory(static, output)
    if contents(output) != listed or len(listed[1]["role_worker"]) != NODES:
        sys.exit(f"The inventories of {source['type']} differ.")
    ratio = seconds / static_seconds
    met = ratio <= TARGET_RATIO and megabytes < TARGET_MB and calls <= TARGET_CALLS
    print(
        f"{f'inventory of {NODES:,}, ' + source['type']:32}{seconds:.1f} s, {megabytes:.0f} MB, {calls} calls;"
        f" static {static_seconds:.1f} s, {static_megabytes:.0f} MB; ratio {ratio:.2f} ({'met' if met else 'MISSED'})",
        flush=True,
    )
    return met


with tempfile.TemporaryDirectory() as scratch:
    results = [measure(build, Path(scratch)) for build in (on_slurm, on_kubernetes, on_hyperpod, on_openpai)]
print(f"{'targets':32}ratio {TARGET_RATIO:g} or less, under {TARGET_MB} MB, {TARGET_CALLS} calls or fewer")
sys.exit(not all(results))
