#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_cluster_info
short_description: Read how a Slurm cluster is set up
description:
  - Runs on the controller, and reads its version, controllers, nodes and any unfinished change in one go.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.slurm
options:
  files:
    description: Also return the configuration files. They can hold passwords, so set C(no_log) on the task.
    type: bool
    default: false
  resolve:
    description: Host names to look up on the controller.
    type: list
    elements: str
    default: []
  demand:
    description: Also return the jobs that wait for nodes, and what each node could take. No node is then C(spared).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the cluster
  gpufleet.cluster.slurm_cluster_info:
  become: true
  register: slurm
"""

RETURN = r"""
cluster:
  description: Its C(name), C(version), C(controllers), C(auth_type), C(conf_path), C(distribution) and more.
  returned: success
  type: dict
nodes:
  description: As M(gpufleet.cluster.slurm_node_info) returns them.
  returned: success
  type: dict
files:
  description: As M(gpufleet.cluster.slurm_conf_info) returns them. Empty without O(files).
  returned: success
  type: list
  elements: dict
addresses:
  description: The addresses of each name in O(resolve).
  returned: success
  type: dict
demand:
  description: >-
    The C(work) that lacks nothing but nodes, and how many other jobs are C(held_back) and why.
    By node, its C(shapes), C(free), C(last_busy) and C(scaled_by).
  returned: with O(demand)
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_module
from ..module_utils._slurm import client, cluster

ARGUMENT_SPEC = {
    **client.ARGUMENT_SPEC,
    "files": {"type": "bool", "default": False},
    "resolve": {"type": "list", "elements": "str", "default": []},
    "demand": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    slurm = client.Slurm(params["prefix"])
    run_module(module, lambda: cluster.read(slurm, params["files"], params["resolve"], params["demand"]))


if __name__ == "__main__":
    main()
