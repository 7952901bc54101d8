#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_wait
short_description: Wait until closed Slurm nodes are empty
description:
  - Runs on the controller. Shows the jobs that are left every 20 seconds, and retries a lost connection.
  - Running out of time is no failure. Look at RV(busy) and RV(failures).
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.slurm
options:
  nodes:
    description: Node names, as a list or as text with commas, spaces and ranges.
    type: raw
    required: true
  timeout:
    description: How long to wait, in seconds or as text such as V(90m). With V(0), and in check mode, it looks once.
    type: raw
    default: 3600
"""

EXAMPLES = r"""
- name: Give the jobs ten minutes
  gpufleet.cluster.slurm_wait:
    nodes: gpu[03-04]
    timeout: 10m
  register: waited
  failed_when: waited.busy or waited.failures
"""

RETURN = r"""
busy:
  description: For each node that is not empty, its jobs.
  returned: success
  type: dict
failures:
  description: The nodes that are open or were deleted meanwhile, each with a C(cause) and a C(remedy).
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_module
from ..module_utils._slurm import client, waiting

# The action plugin passes a list of names and a few seconds at a time.
ARGUMENT_SPEC = {
    **client.ARGUMENT_SPEC,
    "nodes": {"type": "raw", "required": True},
    "timeout": {"type": "raw", "default": 3600},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    run_module(
        module, lambda: waiting.wait_until_empty(client.Slurm(params["prefix"]), params["nodes"], params["timeout"])
    )


if __name__ == "__main__":
    main()
