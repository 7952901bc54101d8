"""One reading of a cluster, taken on its controller."""

from __future__ import annotations

import os
import re
import socket
from dataclasses import asdict
from typing import Any, Iterable

from .. import _files, _systemd
from .. import _lock as lock
from .._commands import run
from .._errors import FleetError
from . import conf_files, demand, holds, keys, parse, pending
from .client import Slurm
from .model import RESERVATION_PREFIX, release

_NETWORK_FILE_SYSTEMS = re.compile(r"nfs|lustre|gpfs|beegfs|ceph|gluster|weka|cifs|panfs")
_FOR_NODES = ("Resources", "Priority", "ReqNodeNotAvail", "Nodes required for job")


def read(slurm: Slurm, with_files: bool, resolve: Iterable[str], with_demand: bool = False) -> dict[str, Any]:
    note = pending.load()
    # Ping first: any other command would wait minutes for a backup to take over.
    up = slurm.controllers()
    if note.reload and not next(iter(up.values()), False):
        raise FleetError(
            "A change to the configuration was interrupted, and the controller is down.",
            "Run the same playbook again, without --check.",
            pending=asdict(note),
        )
    if up and not any(up.values()):
        raise FleetError("The Slurm controller does not answer.", "Start slurmctld, then run again.")
    config = slurm.config()
    path = config["SLURM_CONF"]
    files = conf_files.read_all(path) if with_files else []
    if release(config["SLURM_VERSION"]) < (25, 5):  # It reads topology.conf, whatever lies beside that.
        files = [file for file in files if file.kind != "topology.yaml"]
    parameters = parse.split(config["SlurmctldParameters"].lower())
    spared = holds.spared_by_suspend(slurm, config)
    partitions = slurm.partitions()
    cluster = {
        "name": config["ClusterName"],
        "version": config["SLURM_VERSION"],
        "hostname": socket.gethostname(),
        "controllers": list_controllers(config, up),
        "port": int(config["SlurmctldPort"].split("-")[0]),
        **keys.describe(config),
        "slurm_user": config["SlurmUser"].partition("(")[0],
        "slurm_uid": int(config["SlurmUser"].partition("(")[2].rstrip(")")),
        "select_type": config["SelectType"],
        "gres_types": parse.split(config["GresTypes"]),
        "topology": config["TopologyPlugin"],
        "max_nodes": int(config.get("MaxNodeCount", 0)),
        "slurmd_files": [config["SlurmdLogFile"], config["SlurmdPidFile"], config["SlurmdSpoolDir"]],
        "conf_path": path,
        "conf_loaded": config["HASH_VAL"] == "Match",
        "distribution": "configless" if "enable_configless" in parameters else _sharing(path),
        "tree_width": int(config["TreeWidth"]),
        "spared_by_suspend": spared,
        "read_only": [file.path for file in files if not _writable(file.path)],
        "lacks_root": not any(os.access(folder, os.W_OK) for folder in (_files.STATE_DIR, _files.STATE_DIR.parent)),
        "restartable": _systemd.is_active("slurmctld"),
        "partitions": {
            name: partition["State"]
            for name, partition in partitions.items()
            if not name.startswith(RESERVATION_PREFIX)
        },
        "reconfig_flags": parse.split(config.get("ReconfigFlags", "").lower()),
        "lock_holder": lock.holder(lock.DEFAULT_PATH),
        "pending": asdict(note),
    }
    nodes, starved = holds.read(slurm, spared), {} if with_demand else waiting_for_nodes(slurm)
    for node in nodes.values():
        node.wanted_by = next((starved[name] for name in node.partitions if name in starved), "")
    return {
        "changed": False,
        "cluster": cluster,
        "nodes": {name: node.as_dict() for name, node in nodes.items()},
        "files": [asdict(file) for file in files],
        "addresses": {name: _addresses(name) for name in resolve},
        **({"demand": asdict(demand.read(slurm, config, partitions, nodes))} if with_demand else {}),
    }


def waiting_for_nodes(slurm: Slurm) -> dict[str, str]:
    """By partition, a queued job that lacks nothing but nodes."""
    queue = slurm.run("squeue", "--all", "--noheader", "--states=PENDING", "--format=%i|%u|%P|%r").stdout
    rows = (line.split("|", 3) for line in queue.splitlines())
    starved = (row for row in rows if row[3].startswith(_FOR_NODES))
    return {name: f"job {job} ({user})" for job, user, partitions, _why in starved for name in parse.split(partitions)}


def list_controllers(config: dict[str, str], up: dict[str, bool]) -> list[dict[str, Any]]:
    found = []
    for key, value in config.items():
        if key.startswith("SlurmctldHost["):
            name, _bracket, address = value.rstrip(")").partition("(")
            found.append({"name": name, "address": address or name, "up": up.get(name, False)})
    return found


def _writable(path: str) -> bool:
    real = os.path.realpath(path)
    return os.access(real, os.W_OK) and os.access(os.path.dirname(real), os.W_OK)


def _sharing(path: str) -> str:
    """Shared if slurm.conf lies on a network file system, or under a folder that this host exports."""
    real = os.path.realpath(path)
    if _NETWORK_FILE_SYSTEMS.search(run(["findmnt", "--noheadings", "--output=FSTYPE", "--target", real]).stdout):
        return "shared"
    exports = os.fsdecode(_files.read("/etc/exports") or b"")
    exported = re.findall(r'^\s*"?(/[^\s"]*)', exports, re.MULTILINE)
    return "shared" if any(real.startswith(folder.rstrip("/") + "/") for folder in exported) else "copied"


def _addresses(name: str) -> list[str]:
    try:
        return sorted({str(entry[4][0]) for entry in socket.getaddrinfo(name, None)})
    except socket.gaierror:
        return []
