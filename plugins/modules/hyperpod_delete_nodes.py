#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hyperpod_delete_nodes
short_description: Delete chosen nodes of a SageMaker HyperPod cluster
description:
  - Deletes any number of nodes, 99 to a request, and shrinks their groups. It waits out a cluster update.
  - B(It ends whatever runs on them.) The C(remove_nodes) playbook drains them first.
  - A node that is gone, or shutting down, is no change. Controllers and login nodes are refused.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.hyperpod
  - gpufleet.cluster.hyperpod.change
  - gpufleet.cluster.hyperpod.nodes
"""

EXAMPLES = r"""
- name: Delete two drained nodes, and wait until they are gone
  gpufleet.cluster.hyperpod_delete_nodes:
    cluster_name: ml-cluster
    node_ids: [i-0a1b2c3d4e5f60718, i-0f9e8d7c6b5a40312]
    region: us-west-2
  delegate_to: localhost
"""

RETURN = r"""
deleted:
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

from ..module_utils._hyperpod.batches import ARGUMENT_SPEC, Deletion
from ..module_utils._module import run_module


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: Deletion.run_for_module(module.params, module.check_mode))


if __name__ == "__main__":
    main()
