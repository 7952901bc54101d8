"""The control node's CPU time for each host of a real run, at 600 stand-in hosts against 60. It needs no lab.

A repair is also held against the released version's. The time includes start-up, and leaves out SSH.
"""

import argparse
import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from standins.healthy_node import record_results
from timing import show, verdict

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "ca5bc4c"
SMALL, LARGE = 60, 600
GROWTH_TARGET, RELEASE_TARGET = 1.2, 0.5
# What the report must say of every node. ping is Ansible's own floor, and has neither report nor target.
OUTCOMES = {"ping": None, "preflight": "passed", "health_sweep": "passed", "repair_nodes": "repaired"}
PINGS = [{"hosts": "workers", "gather_facts": False, "tasks": [{"ansible.builtin.ping": {}}] * 5}]
PR_SET_CHILD_SUBREAPER = 36


def unpack_release(folder):
    folder.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    return folder


def children_seconds():
    """Waits for them all, as a process counts only once it is reaped."""
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write_site(folder, names, results):
    variables = {
        "ansible_connection": "standin",
        "ansible_python_interpreter": "/usr/bin/python3",
        "fleet_platform": "slurm",
        "fleet_controller": "ctl",
        "fleet_expected_gpus": 8,
        "fleet_report_dir": str(folder / "reports"),
    }
    groups = {"workers": {"hosts": dict.fromkeys(names)}, "controllers": {"hosts": {"ctl": None}}}
    (folder / "inventory.json").write_text(json.dumps({"all": {"vars": variables, "children": groups}}))
    (folder / "ping.yml").write_text(json.dumps(PINGS))
    (folder / "nodes").write_text("\n".join(names))
    for module, result in results.items():
        (folder / f"{module}.json").write_text(result)


def fault(folder, workflow, names):
    """Why a run that ended with status 0 does not count, if it does not."""
    if not OUTCOMES[workflow]:
        return ""
    (path,) = (folder / "reports").glob("*.json")
    report = json.loads(path.read_text())
    outcomes = {name: node["outcome"] for name, node in report["nodes"].items()}
    if not report["succeeded"] or outcomes != dict.fromkeys(names, OUTCOMES[workflow]):
        return f"The report has the outcomes {outcomes}."
    if workflow == "repair_nodes":
        if missed := [name for name in names if not (folder / f"{name}.boot.json").exists()]:
            return f"These were not rebooted: {missed}."
        if drains := json.loads((folder / "drains.json").read_text()):
            return f"These are still drained: {drains}."
    return ""


def seconds_per_host(tree, workflow, size, results):
    names = [f"gpu{number:04}" for number in range(1, size + 1)]
    title = f"{workflow}{'' if tree == ROOT else f' of {RELEASE}'}, {size} hosts"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_site(folder, names, results)
        playbook = tree / f"playbooks/{workflow}.yml" if OUTCOMES[workflow] else folder / "ping.yml"
        # These would lead the run away from its own tree's collection and settings.
        environment = {key: os.environ[key] for key in os.environ if not key.startswith(("ANSIBLE_", "PYTHONPATH"))}
        environment |= {
            "ANSIBLE_CONFIG": str(tree / "ansible.cfg"),
            "ANSIBLE_CONNECTION_PLUGINS": str(ROOT / "tests/standins/connection"),
            "STANDIN_HOSTS": scratch,
        }
        command = ["ansible-playbook", "-i", folder / "inventory.json", "-f", "20"]
        command += ["-e", f"fleet_nodes=gpu[0001-{size:04}]" if workflow == "preflight" else "fleet_group=gpu"]
        before = children_seconds()
        done = subprocess.run([*command, playbook], cwd=tree, env=environment, input="", capture_output=True, text=True)
        spent = children_seconds() - before
        why = (folder / "errors").read_text() if (folder / "errors").exists() else ""
        if why := why or (f"Exit status {done.returncode}." if done.returncode else fault(folder, workflow, names)):
            sys.exit(f"{done.stdout[-4000:]}{done.stderr[-2000:]}\n{title} failed. {why[:2000]}")
        own = sum(map(float, (folder / "seconds").read_text().split()))
    show(title, f"{spent / size * 1000:.0f} ms a host ({own / spent:.1%} is the stand-in's)")
    return spent / size


def measure(options, scratch):
    results, met, repairs = record_results(scratch / "node"), True, {}
    for workflow in options.workflows:
        small, large = (seconds_per_host(ROOT, workflow, size, results) for size in options.sizes)
        title = f"{workflow}, {options.sizes[1]} against {options.sizes[0]}"
        if OUTCOMES[workflow]:
            met &= verdict(title, large / small, GROWTH_TARGET)
        else:
            show(title, f"{large / small:.2f} (no target)")
        if workflow == "repair_nodes":
            repairs = dict(zip(options.sizes, (small, large), strict=True))
    if repairs and not options.no_released:
        size = options.released_size or options.sizes[1]
        ours = repairs.get(size) or seconds_per_host(ROOT, "repair_nodes", size, results)
        released = seconds_per_host(unpack_release(scratch / "released"), "repair_nodes", size, results)
        met &= verdict(f"repair_nodes against {RELEASE}, {size} hosts", ours / released, RELEASE_TARGET)
    return met


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sizes", nargs=2, type=int, default=[SMALL, LARGE], metavar=("SMALL", "LARGE"))
parser.add_argument("--workflows", nargs="+", choices=OUTCOMES, default=list(OUTCOMES))
parser.add_argument("--released-size", type=int, help="hosts for the released version's repair (default: LARGE)")
parser.add_argument("--no-released", action="store_true", help="leave out the released version")
sys.stdout.reconfigure(line_buffering=True)
# A worker that outlives ansible-playbook becomes our child, and so is counted.
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
with tempfile.TemporaryDirectory() as scratch:
    sys.exit(not measure(parser.parse_args(), Path(scratch)))
