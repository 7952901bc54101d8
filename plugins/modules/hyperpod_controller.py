#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hyperpod_controller
short_description: Read what a HyperPod cluster's Slurm controller knows, and note or hold nodes there
description:
  - Used by the collection's playbooks. It runs as root on the controller, and needs no boto3.
  - Reads C(/opt/ml/config), and keeps the list C(/var/lib/gpufleet/hyperpod-departed.json).
  - With O(fence) or O(adopt) it only holds nodes that a drain must not touch, under the cluster's lock.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.slurm
  - gpufleet.cluster.slurm.lock
options:
  departing:
    description: Names and addresses to add to that list, so that a repeated removal does not take them for typos.
    type: list
    elements: str
    default: []
  jobs_since:
    description: By node name, a time in seconds since 1970 from which to list users' jobs.
    type: dict
    default: {}
  fence:
    description:
      - Nodes that are powering up for a job, which a drain would end. Each gets a reservation that keeps further jobs
        off, and that M(gpufleet.cluster.slurm_drain) lifts when it closes the node.
    type: list
    elements: str
  pause:
    description:
      - A C(group) that grows, and its C(partitions). No job starts in those that have waiting ones, for 90 seconds or
        until the group has no partitions here.
    type: dict
  adopt:
    description:
      - For a cluster with no automatic recovery. By node name, the C(reason) that asks for one, and the C(marker) to
        write in its place. A node with another reason is left alone.
    type: dict
"""

EXAMPLES = r"""
- name: Find out which cluster this is
  gpufleet.cluster.hyperpod_controller:
  become: true
  register: controller
"""

RETURN = r"""
cluster_arn:
  description: From resource_config.json.
  returned: without O(fence), O(pause) and O(adopt)
  type: str
addresses:
  description: Each instance's address, by its id.
  returned: without O(fence), O(pause) and O(adopt)
  type: dict
controller_group:
  description: From provisioning_parameters.json. Empty without that file.
  returned: without O(fence), O(pause) and O(adopt)
  type: str
login_group:
  description: Likewise.
  returned: without O(fence), O(pause) and O(adopt)
  type: str
departed:
  description: The list of deleted nodes.
  returned: without O(fence), O(pause) and O(adopt)
  type: list
  elements: str
jobs:
  description: For each node of O(jobs_since) that has had any, its jobs with C(id), C(user) and C(state).
  returned: without O(fence), O(pause) and O(adopt)
  type: dict
changed_nodes:
  description: The nodes that changed.
  returned: with O(fence) or O(adopt)
  type: list
  elements: str
paused:
  description: The partitions in which no job starts.
  returned: with O(pause)
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _lock as lock
from ..module_utils._hyperpod import controller, pause, slurm_nodes
from ..module_utils._module import run_module
from ..module_utils._slurm import client

ARGUMENT_SPEC: dict[str, Any] = {
    **client.ARGUMENT_SPEC,
    **lock.ARGUMENT_SPEC,
    "departing": {"type": "list", "elements": "str", "default": []},
    "jobs_since": {"type": "dict", "default": {}},
    "fence": {"type": "list", "elements": "str"},
    **{name: {"type": "dict"} for name in ("pause", "adopt")},
}


def operate(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if params["pause"]:
        return (
            {"changed": False, "paused": []}
            if check_mode
            else pause.ensure(client.Slurm(params["prefix"]), **params["pause"])
        )
    if params["fence"] is not None or params["adopt"] is not None:
        slurm, held = client.Slurm(params["prefix"]), lock.Lock.from_params(params)
        return slurm_nodes.change(slurm, held, params["fence"] or (), params["adopt"] or {}, check_mode)
    config, since = controller.read_config(), params["jobs_since"]
    departed, changed = controller.departed(params["departing"], check_mode)
    jobs = controller.jobs_started(client.Slurm(params["prefix"]), since) if since else {}
    return {"changed": changed, **config, "departed": departed, "jobs": jobs}


def main() -> None:
    apart = [(one, other) for one in ("fence", "pause", "adopt") for other in ("departing", "jobs_since")]
    module = AnsibleModule(ARGUMENT_SPEC, mutually_exclusive=apart, supports_check_mode=True)
    run_module(module, lambda: operate(module.params, module.check_mode))


if __name__ == "__main__":
    main()
