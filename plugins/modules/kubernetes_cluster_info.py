#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_cluster_info
short_description: Read a Kubernetes cluster and its nodes
description:
  - Says for every node whether it is open, who closed it and why, and what work runs on it.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.kubernetes
  - gpufleet.cluster.kubernetes.pools
  - gpufleet.cluster.kubernetes.rules
options:
  group:
    description: A label, as V(key) or V(key=value). Nodes that have it get this text as one more of their C(groups).
    type: str
  permissions:
    description: Permissions to ask about, written as V(patch nodes) or V(list statefulsets.apps in default).
    type: list
    elements: str
    default: []
  dra_permissions:
    description: More of them, to ask about only if some node offers GPUs through DRA.
    type: list
    elements: str
    default: []
  volumes:
    description: Also look for volumes that exist on one node alone, and say so in its C(spared).
    type: bool
    default: false
  discovery:
    description: Also read the address and CA certificate that kubeadm has published for joining nodes.
    type: bool
    default: false
  demand:
    description: Also return RV(demand). No node is then C(spared) for a queued pod that could use it.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the cluster
  gpufleet.cluster.kubernetes_cluster_info:
  delegate_to: localhost
  register: kubernetes
"""

RETURN = r"""
cluster:
  description:
    - Its C(server), C(context) and C(version), and in C(discovery) what O(discovery) found.
    - C(operator) lists which of C(driver) and C(toolkit) NVIDIA's GPU Operator puts on the nodes.
  returned: success
  type: dict
nodes:
  description:
    - By name, with C(state), C(open), C(ready), C(registered), C(reason), C(intent), C(groups), C(gpus), C(gpu_type),
      C(labels), C(taints), C(addresses), C(published), C(busy) and C(jobs).
    - C(jobs) lists the pods that a drain waits for, and the services that hold a GPU.
    - C(withheld) says how another tool has taken it out, and C(spared) why it must not be taken as idle.
  returned: success
  type: dict
demand:
  description:
    - C(work) has the unschedulable pods that a node could help, with alike ones as one entry, by priority and then age.
      C(held_back) counts the other waiting pods, by why.
    - By worker, C(shapes) has what it offers to users' pods, C(free) what those have left of it, and C(tenants) the
      pods that a drain would evict. C(cpu) is in thousandths, and memory and storage are in MiB.
    - C(scaled_by) names the nodes that Karpenter or Cluster Autoscaler manages.
  returned: with O(demand)
  type: dict
denied:
  description: Those of O(permissions) that we lack.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import cluster, connection, pod_rules, standing
from ..module_utils._kubernetes.api import Api
from ..module_utils._module import run_module

ARGUMENT_SPEC: dict[str, Any] = {
    **connection.ARGUMENT_SPEC,
    **pod_rules.ARGUMENT_SPEC,
    **standing.ARGUMENT_SPEC,
    "group": {"type": "str"},
    **{name: {"type": "list", "elements": "str", "default": []} for name in ("permissions", "dra_permissions")},
    **{name: {"type": "bool", "default": False} for name in ("demand", "discovery", "volumes")},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: cluster.describe(Api(module.params), module.params))


if __name__ == "__main__":
    main()
