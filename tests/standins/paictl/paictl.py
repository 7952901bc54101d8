#!/usr/bin/python3
"""A stand-in for OpenPAI v1.8's paictl.py: its commands, prompt, log lines, exit statuses and faults.

It writes the real ConfigMaps and labels. A service is only an entry in the ConfigMap pai-services, which holds the
workers that it was started with. Beside this file, `calls` lists what was asked, and `faults.json` may map a command
such as "start hivedscheduler" to {"do": "hang" | "fail" | "skip", "if_listed": a worker that must be in the layout}.
With "once": true, the faults end after the first.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

SERVICES = ("cluster-configuration", "hivedscheduler", "rest-server", "job-exporter")
LAYOUT, SETTINGS = "layout.yaml", "services-configuration.yaml"
PUSHED = {
    "service": ("config.yaml", LAYOUT, SETTINGS),
    "all": ("config.yaml", "k8s-role-definition.yaml", "kubernetes-configuration.yaml", LAYOUT, SETTINGS),
}


class Kubernetes:
    def __init__(self, kubeconfig):
        self._kubectl = ["kubectl", "--kubeconfig", kubeconfig]
        listing = subprocess.check_output([*self._kubectl, "get", "configmaps", "--output=json"])
        self.maps = {item["metadata"]["name"]: item.get("data", {}) for item in json.loads(listing)["items"]}

    def put(self, name, data):
        item = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
        verb = "replace" if name in self.maps else "create"
        subprocess.check_output([*self._kubectl, verb, "--filename=-"], input=json.dumps(item), text=True)
        self.maps[name] = data

    def label(self, nodes, label):
        """As a service's script does it, without paictl's -c."""
        return subprocess.run(["kubectl", "label", "--overwrite", "nodes", *nodes, label]).returncode == 0


class Recorded:
    """For unit tests: a cluster that is one JSON file, given as the kubeconfig."""

    def __init__(self, path):
        self._path = Path(path)
        self._state = json.loads(self._path.read_text())
        self.maps = self._state["maps"]

    def put(self, name, data):
        self.maps[name] = data
        self._path.with_suffix(".new").write_text(json.dumps(self._state))
        self._path.with_suffix(".new").replace(self._path)

    def label(self, nodes, label):
        known = self._state["labels"]
        for node in nodes:
            if node in known:
                known[node] = label
            else:
                print(f'Error from server (NotFound): nodes "{node}" not found')
        return os.environ["KUBECONFIG"] == str(self._path) and known.keys() >= set(nodes)


def parse(text):
    import yaml  # Slow, and most commands need none.

    return yaml.load(text, yaml.CSafeLoader)


def log(level, message):
    print(f"{time.strftime('%F %T')},000 [{level}] - deployment.paictl : {message}", flush=True)


def fail(message):
    log("ERROR", message)
    sys.exit(1)


def ask_for_id(cluster):
    if "pai-cluster-id" not in cluster.maps:
        fail("No cluster_id found in your cluster.")
    if input("Please input the cluster-id which you wanna operate: ") != cluster.maps["pai-cluster-id"]["cluster-id"]:
        fail("Ops, maybe you find the wrong cluster. Please check your input and the target cluster.")


def flagged(files, flag):
    return [machine["hostname"] for machine in parse(files[LAYOUT])["machine-list"] if machine.get(flag) == "true"]


def is_skipped(command, files):
    fault = (json.loads(Path("faults.json").read_text()) if Path("faults.json").exists() else {}).get(command)
    if not fault or fault.get("if_listed", "") not in ("", *flagged(files, "pai-worker")):
        return False
    if fault.get("once"):
        Path("faults.json").unlink()
    if fault["do"] == "fail":
        password = parse(files[SETTINGS])["rest-server"]["default-pai-admin-password"]
        fail(f"Failed to {command} as admin/{password}. Have retried 5 times.")
    if fault["do"] == "hang":
        log("INFO", f"{command.split()[-1]} is not ready yet. Please wait for a moment!")
        time.sleep(3600)
    return True


def get_id(cluster, _args):
    found = cluster.maps.get("pai-cluster-id")
    log("INFO", f"Cluster-id is: {found['cluster-id']}" if found else "Cluster-id hasn't been set.")


def pull(cluster, args):
    ask_for_id(cluster)
    Path(args.o).mkdir(parents=True, exist_ok=True)
    for name, text in cluster.maps["pai-configuration"].items():
        Path(args.o, name).write_bytes(text.encode())


def push(cluster, args):
    if missing := [name for name in PUSHED[args.m] if not Path(args.p, name).exists()]:
        fail(f"Cannot find {missing[0]} in your config folder.")
    files = {name: Path(args.p, name).read_bytes().decode() for name in PUSHED[args.m]}
    settings = parse(files[SETTINGS])
    outdated = "hadoop" in settings or "rest-server" not in settings
    common = settings.setdefault("cluster", {}).setdefault("common", {})
    if outdated or "cluster-type" not in common:
        log("WARNING", "Your service configuration is out of date.")
        common["cluster-type"] = "k8s"
        kept = {key: value for key, value in settings.items() if not outdated or key != "hivedscheduler"}
        files.update({f"{SETTINGS}.old": files[SETTINGS], SETTINGS: json.dumps(kept)})
    own_id = {"cluster-id": common.get("cluster-id", "pai")}
    if "pai-cluster-id" not in cluster.maps:
        cluster.put("pai-cluster-id", own_id)
    ask_for_id(cluster)
    if cluster.maps["pai-cluster-id"] != own_id:
        log("WARNING", "Cluster ID's update is detected from your service-configuration!")
        cluster.put("pai-cluster-id", own_id)
    if not is_skipped("push", files):
        cluster.put("pai-configuration", files)


def service(cluster, args):
    ask_for_id(cluster)
    files, running = cluster.maps["pai-configuration"], cluster.maps.get("pai-services", {})
    names = [machine["hostname"] for machine in parse(files[LAYOUT])["machine-list"]]
    if len(set(names)) < len(names) or len(flagged(files, "pai-master")) != 1:
        fail("The layout has a duplicate hostname, or not exactly one master.")
    try:
        for name in args.n or SERVICES:
            if name not in SERVICES or is_skipped(f"{args.verb} {name}", files):
                log("WARNING", f"Please check your source code. The {name}'s service will be skipped.")
                continue
            if args.verb == "stop":
                running.pop(name, None)
            else:
                start(cluster, name, files)
                running[name] = " ".join(flagged(files, "pai-worker"))
            log("INFO", f"Successfully {args.verb} {name}")
    finally:
        cluster.put("pai-services", running)


def start(cluster, name, files):
    if name == "cluster-configuration":
        for flag in ("pai-master", "pai-worker"):
            if not cluster.label(flagged(files, flag), f"{flag}=true"):
                fail(f"Have retried 5 times, but service {name} doesn't start. Please check it.")
    hived = parse((parse(files[SETTINGS]).get("hivedscheduler") or {}).get("config") or "")
    if name == "hivedscheduler" and hived and overcommitted(hived):
        log("INFO", "hivedscheduler-hs is not ready yet. Please wait for a moment!")
        time.sleep(3600)


def overcommitted(hived):
    """HiveD's commonest panic, for flat pools."""
    free = {pool["cellType"]: len(pool["cellChildren"]) for pool in hived["physicalCluster"]["physicalCells"]}
    for cell in (cell for quota in hived["virtualClusters"].values() for cell in quota["virtualCells"]):
        pool = cell["cellType"].partition(".")[0]
        free[pool] = free.get(pool, -1) - cell["cellNumber"]
    return min(free.values()) < 0


def main():
    os.chdir(Path(__file__).parent)
    parser = argparse.ArgumentParser()
    subjects = parser.add_subparsers(dest="subject", required=True)
    verbs = {
        name: subjects.add_parser(name).add_subparsers(dest="verb", required=True) for name in ("config", "service")
    }

    def command(subject, verb, handler):
        added = verbs[subject].add_parser(verb)
        added.add_argument("-c", default=os.path.expanduser("~/.kube/config"))
        added.set_defaults(handler=handler)
        return added

    command("config", "get-id", get_id)
    command("config", "pull", pull).add_argument("-o", required=True)
    pushing = command("config", "push", push)
    pushing.add_argument("-p", required=True)
    pushing.add_argument("-m", choices=PUSHED, default="all")
    for verb in ("start", "stop"):
        command("service", verb, service).add_argument("-n", nargs="+")
    args = parser.parse_args()
    with open("calls", "a") as calls:
        print(args.verb, *getattr(args, "n", None) or (), file=calls)
    args.handler(Recorded(args.c) if args.c.endswith(".json") else Kubernetes(args.c), args)


if __name__ == "__main__":
    main()
