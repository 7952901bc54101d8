"""What only a HyperPod cluster's Slurm controller knows."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Mapping, Sequence

from .. import _files, _notes
from .._errors import FleetError
from .._slurm.client import Slurm

CONFIG = Path("/opt/ml/config")
DEPARTED = _files.STATE_DIR / "hyperpod-departed.json"
_FORMAT = 1
_MOST_DEPARTED = 20_000
_OUR_JOBS = "gpufleet-"
_ON_THE_NODE = ("CONFIGURING", "RUNNING", "SUSPENDED")


def _load(path: Path) -> dict[str, Any] | None:
    content = _files.read(path)
    try:
        return None if content is None else dict(json.loads(content))
    except (ValueError, TypeError, RecursionError):
        raise FleetError(f"{path} is not a JSON object.", "Run again, in case it was being written.") from None


def read_config() -> dict[str, Any]:
    resources = _load(CONFIG / "resource_config.json")
    if resources is None:
        raise FleetError(
            f"{CONFIG}/resource_config.json is missing, so this is no HyperPod node.",
            "Point fleet_controller at the cluster's Slurm controller.",
        )
    groups = resources.get("InstanceGroups") or ()
    instances = [instance for group in groups for instance in group.get("Instances") or ()]
    parameters = _load(CONFIG / "provisioning_parameters.json") or {}
    return {
        "cluster_arn": (resources.get("ClusterConfig") or {}).get("ClusterArn", ""),
        "addresses": {item.get("InstanceId", ""): item.get("CustomerIpAddress") or "" for item in instances},
        "controller_group": parameters.get("controller_group") or "",
        "login_group": parameters.get("login_group") or "",
    }


def departed(adding: Sequence[str], check_mode: bool) -> tuple[list[str], bool]:
    """The names of deleted nodes, which nothing else remembers, and whether the list changed."""
    remedy = "Delete it. It only tells the names of deleted nodes from typos."
    before = _notes.load(DEPARTED, _FORMAT, lambda note: list(note["names"]), remedy) or []
    names = list(dict.fromkeys([*before, *adding]))[-_MOST_DEPARTED:]
    changed = names != before
    if changed and not check_mode:
        _notes.save(DEPARTED, _FORMAT, {"names": names})
    return names, changed


def jobs_started(slurm: Slurm, since: Mapping[str, float]) -> dict[str, list[dict[str, str]]]:
    """Users' jobs on each node since its time, ended ones too for as long as Slurm remembers them."""
    slurm = slurm.with_variables({"SLURM_TIME_FORMAT": "%s"})
    listing = slurm.run("squeue", "--all", "--noheader", "--states=all", "--format=%i|%T|%u|%S|%N|%j").stdout
    rows = [row for row in (line.split("|", 5) for line in listing.splitlines()) if len(row) == 6 and row[3].isdigit()]
    nodes = slurm.expand([row[4] for row in rows])
    found: dict[str, list[dict[str, str]]] = {}
    for job_id, state, user, started, used, name in rows:
        for node in since.keys() & nodes[used]:
            # A successor's name can be given a job before its instance is launched.
            if (state in _ON_THE_NODE or int(started) >= int(since[node])) and not name.startswith(_OUR_JOBS):
                found.setdefault(node, []).append({"id": job_id, "state": state, "user": user})
    return found
