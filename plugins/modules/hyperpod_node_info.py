#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: hyperpod_node_info
short_description: List the nodes of a SageMaker HyperPod cluster under their Slurm or Kubernetes names
description:
  - Joins each instance's id, group and address with its name, and with its state and reason in the scheduler.
  - Takes one request for every 100 nodes.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.hyperpod
options:
  group:
    description: List only this instance group.
    type: str
  scheduler_nodes:
    description: The C(nodes) that M(gpufleet.cluster.slurm_node_info) or C(kubernetes_cluster_info) returned.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Read Slurm
  gpufleet.cluster.slurm_node_info:
  delegate_to: ctl
  register: slurm

- name: Pair its nodes with their instances
  gpufleet.cluster.hyperpod_node_info:
    cluster_name: ml-cluster
    scheduler_nodes: "{{ slurm.nodes }}"
  delegate_to: localhost
  register: hyperpod
"""

RETURN = r"""
cluster:
  description: Its C(name), C(arn), C(status), C(orchestrator) (V(slurm) or V(eks)), C(continuous) and C(groups).
  returned: success
  type: dict
nodes:
  description: Every node, by group and name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: Its name in Slurm or Kubernetes. A node that has none yet shows its id.
      type: str
    instance_id:
      description: Empty while a continuous cluster looks for a machine.
      type: str
    logical_id:
      description: Empty unless the cluster is continuous.
      type: str
    group:
      description: Its instance group.
      type: str
    instance_type:
      description: Such as V(ml.p5.48xlarge).
      type: str
    worker:
      description: False if HyperPod, or else the group's name, marks it as a controller or a login node.
      type: bool
    address:
      description: Its private IPv4 address.
      type: str
    ssm_target:
      description: What C(aws ssm start-session) takes as its target.
      type: str
    status:
      description: HyperPod's status, such as V(Running).
      type: str
    message:
      description: What HyperPod says about that status.
      type: str
    state:
      description: Its state in O(scheduler_nodes) or, if it is not there, HyperPod's status.
      type: str
    reason:
      description: Its reason in O(scheduler_nodes) or, if it is not there, HyperPod's message.
      type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._hyperpod import connection, naming
from ..module_utils._hyperpod.api import HyperPod
from ..module_utils._module import run_module

ARGUMENT_SPEC = {
    **connection.ARGUMENT_SPEC,
    "group": {"type": "str"},
    "scheduler_nodes": {"type": "dict", "default": {}},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    run_module(module, lambda: naming.describe(HyperPod(params), params["group"], params["scheduler_nodes"]))


if __name__ == "__main__":
    main()
