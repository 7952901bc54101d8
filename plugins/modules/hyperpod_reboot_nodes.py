#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hyperpod_reboot_nodes
short_description: Reboot nodes of a SageMaker HyperPod cluster
description:
  - Reboots any number of nodes, 25 to a request. Each run reboots them again.
  - B(It ends whatever runs on them.) Drain them first. Controllers and login nodes are refused.
  - The wait is over once a node has left the status Running and come back, or has stayed in it for two minutes.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.hyperpod
  - gpufleet.cluster.hyperpod.change
  - gpufleet.cluster.hyperpod.nodes
"""

EXAMPLES = r"""
- name: Reboot a drained node
  gpufleet.cluster.hyperpod_reboot_nodes:
    cluster_name: ml-cluster
    node_ids: i-0a1b2c3d4e5f60718
  delegate_to: localhost
"""

RETURN = r"""
rebooted:
  description: The nodes for which HyperPod took the request, by their ids as given.
  returned: success, and when single nodes failed
  type: list
  elements: str
failures:
  description: For each node that failed while the others went on, the C(cause) and the C(remedy).
  returned: success, and when single nodes failed
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._hyperpod.batches import ARGUMENT_SPEC, Reboot
from ..module_utils._module import run_module


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: Reboot.run_for_module(module.params, module.check_mode))


if __name__ == "__main__":
    main()
