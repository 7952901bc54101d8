#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: slurmd
short_description: Inspect, hold, start or stop slurmd on a node, or update a host's configuration
description:
  - Used by the collection's playbooks.
  - Works through a systemd drop-in, so the site's unit and its options stay. A unit is written only if there is none.
  - It never stops slurmd on a machine that runs a job.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.slurm
  - gpufleet.cluster.slurm.files
options:
  state:
    description:
      - V(stopped) stops and disables slurmd.
      - V(held) also keeps a reboot or a configuration tool from starting it. Any O(files) must be there already.
      - V(started) installs the keys and the files, lifts the hold and starts slurmd. Close a static node first.
      - V(inspected) changes nothing, and reads the hardware. It fails, naming the cause, if slurmd or a munge that it
        needs is missing, if the Slurm version or the UID of the SlurmUser cannot work with the controller, or if the
        controller cannot be reached.
      - V(synced) replaces the host's copies of the O(files), with backups, and restarts its daemons once for each
        change. It refuses a slurm.conf that has local changes, and a slurmd unit whose restart would end jobs. It
        passes over a host that has no slurm.conf and runs no slurmd.
    type: str
    choices: [held, started, stopped, inspected, synced]
    required: true
  name:
    description: The node's name in Slurm. Needed to start.
    type: str
  cluster:
    description: RV(gpufleet.cluster.slurm_cluster_info#module:cluster). Needed to start and to inspect.
    type: dict
  munge_key:
    description: munge's key, in base64. Needed to start, if the cluster uses munge.
    type: str
  slurm_key:
    description: The controller's slurm.jwks or slurm.key, in base64. Needed to start, under C(auth/slurm).
    type: str
  munge_key_path:
    description: Where munge reads its key.
    type: path
    default: /etc/munge/munge.key
  dynamic:
    description: Register as a dynamic node with these attributes, and drained.
    type: dict
  expect:
    description:
      - How far an inspected machine should be.
      - V(nothing) allows a machine with no Slurm yet. V(running) also needs slurmd to be up.
    type: str
    choices: [nothing, installed, running]
    default: installed
  serial:
    description: From M(gpufleet.cluster.slurm_conf_info). Needed to sync.
    type: int
  superseded:
    description: From M(gpufleet.cluster.slurm_conf_info). A sync replaces only files with these digests.
    type: list
    elements: str
    default: []
  restart:
    description: The services that a sync restarts.
    type: list
    elements: str
    choices: [slurmd, slurmctld]
    default: []
"""

EXAMPLES = r"""
- name: Take slurmd off a drained node
  gpufleet.cluster.slurmd:
    state: stopped
  become: true
"""

RETURN = r"""
actions:
  description: What was done, in order.
  returned: unless O(state=inspected)
  type: list
  elements: str
node:
  description: Whether Slurm is C(installed), its C(hostname), its C(address) and its C(hardware).
  returned: with O(state=inspected)
  type: dict
receipt:
  description: The O(serial), for O(gpufleet.cluster.slurm_reconfigure#module:caught_up).
  returned: with O(state=synced)
  type: int
"""

import base64
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._host_changes import HostChanges
from ..module_utils._module import run_module
from ..module_utils._slurm import candidate, client, conf_copy, slurmd
from ..module_utils._slurm.conf_files import ConfFile

ARGUMENT_SPEC = {
    **client.ARGUMENT_SPEC,
    **conf_copy.ARGUMENT_SPEC,
    "state": {"type": "str", "choices": ["held", "started", "stopped", "inspected", "synced"], "required": True},
    "name": {"type": "str"},
    "cluster": {"type": "dict"},
    "munge_key": {"type": "str", "no_log": True},
    "slurm_key": {"type": "str", "no_log": True},
    "munge_key_path": {"type": "path", "default": "/etc/munge/munge.key", "no_log": False},
    "dynamic": {"type": "dict"},
    "expect": {"type": "str", "choices": ["nothing", "installed", "running"], "default": "installed"},
    "serial": {"type": "int"},
    "superseded": {"type": "list", "elements": "str", "default": []},
    "restart": {"type": "list", "elements": "str", "choices": ["slurmd", "slurmctld"], "default": []},
}


def plan(params: dict[str, Any]) -> HostChanges:
    files = [ConfFile(**file) for file in params["files"]]
    if params["state"] == "synced":
        return conf_copy.sync(files, params["superseded"], params["restart"], params["serial"])
    if params["state"] != "started":
        return slurmd.held(files) if params["state"] == "held" else slurmd.stopped()
    setup = slurmd.Setup(
        munge_key=base64.b64decode(params["munge_key"] or ""),
        slurm_key=base64.b64decode(params["slurm_key"] or ""),
        files=files,
        **{key: params[key] for key in ("name", "cluster", "munge_key_path", "dynamic", "prefix")},
    )
    return slurmd.started(setup)


def operate(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if params["state"] == "inspected":
        return {"node": candidate.read(params["cluster"], params["prefix"], params["expect"])}
    result = plan(params).finish(check_mode)
    return {**result, "receipt": params["serial"]} if params["state"] == "synced" else result


def main() -> None:
    needs = {"started": ("name", "cluster"), "inspected": ("cluster",), "synced": ("serial",)}
    required = [("state", state, names) for state, names in needs.items()]
    module = AnsibleModule(ARGUMENT_SPEC, required_if=required, supports_check_mode=True)
    run_module(module, lambda: operate(module.params, module.check_mode))


if __name__ == "__main__":
    main()
