#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_node
short_description: Join this machine to a Kubernetes cluster with kubeadm, or reset it
description:
  - V(joined) checks the versions of kubeadm and the kubelet, and joins with the taint C(gpufleet.cluster/joining). The
    token never enters a command line.
  - A machine of another cluster, or whose kubelet has another name, is refused. What is left of an unfinished join, or
    of a node that the cluster has deleted, is reset first.
  - V(reset) disables the kubelet and runs C(kubeadm reset), which ends every pod. Drain the node first.
  - A machine that runs an API server or etcd is refused.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
options:
  state:
    description: What the machine should be.
    type: str
    choices: [joined, reset]
    required: true
  name:
    description: The node's name.
    type: str
    required: true
  cluster:
    description: RV(gpufleet.cluster.kubernetes_cluster_info#module:cluster), read with its discovery.
    type: dict
  member:
    description: Whether the cluster has a Node of this name. If not, the machine asks again before any reset.
    type: bool
    default: false
  token:
    description: A bootstrap token.
    type: str
  registration:
    description: More settings for kubeadm's C(nodeRegistration), such as C(criSocket).
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Reset a drained node
  gpufleet.cluster.kubeadm_node:
    state: reset
    name: gpu03
  become: true
"""

RETURN = r"""
actions:
  description: What was done, or would be.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import kubeadm
from ..module_utils._module import run_module

ARGUMENT_SPEC: dict[str, Any] = {
    "state": {"type": "str", "choices": ["joined", "reset"], "required": True},
    "name": {"type": "str", "required": True},
    "cluster": {"type": "dict"},
    "member": {"type": "bool", "default": False},
    "token": {"type": "str", "no_log": True},
    "registration": {"type": "dict", "default": {}},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True, required_if=[("state", "joined", ("cluster",))])
    change = kubeadm.join if module.params["state"] == "joined" else kubeadm.leave
    run_module(module, lambda: change(module.params, module.check_mode))


if __name__ == "__main__":
    main()
