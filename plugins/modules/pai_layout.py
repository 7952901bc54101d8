#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: pai_layout
short_description: Add or remove workers in OpenPAI's layout.yaml
description:
  - Edits any generation of the file, and pushes nothing. Masters and etcd members are refused.
  - A new entry takes the keys, order and quoting of the last worker of its machine type, or of the last worker.
  - Roles such as C(pai-storage) are not copied, and a key of your own only if all workers agree on it.
  - The result must pass OpenPAI's own checks, or nothing is written. Those ask for unique hostnames and a master.
    From v1.5 they also ask for unique addresses, defined machine types, flags in quotes, one master that is no
    worker, and a worker.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.editing
  - gpufleet.cluster.editing.splicing
options:
  path:
    description: The path of layout.yaml.
    type: str
    required: true
  machines:
    description: The workers.
    type: list
    elements: dict
    default: []
    suboptions:
      hostname:
        description: Its lowercase name. To remove a machine, its C(nodename) does as well.
        type: str
        required: true
      hostip:
        description: Its IPv4 address. A new machine needs one.
        type: str
      machine_type:
        description: A key of C(machine-sku). It can be left out while all workers have the same.
        type: str
      accessip:
        description: For layouts that have this key. By default O(machines[].hostip).
        type: str
      hostport:
        description: For layouts that have this key. By default that of the other workers.
        type: int
  skus:
    description: Skus to add, by name, each as it is written under C(machine-sku). An existing one is never changed.
    type: dict
    default: {}
  state:
    description: Whether the layout should list the machines. Removing leaves the skus.
    type: str
    choices: [present, absent]
    default: present
  hived:
    description: Whether the cluster schedules with HiveD. Without it, all workers need the same type of device.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Add a worker of a new kind
  gpufleet.cluster.pai_layout:
    path: ~/pai-deploy/cluster-cfg/layout.yaml
    machines:
      - {hostname: gpu03, hostip: 10.0.0.13, machine_type: a100}
    skus:
      a100:
        mem: 900Gi
        cpu: {vcore: 96}
        computing-device: {type: nvidia.com/gpu, model: A100, count: 8}

- name: Remove one
  gpufleet.cluster.pai_layout:
    path: ~/pai-deploy/cluster-cfg/layout.yaml
    machines: [{hostname: gpu02}]
    state: absent
"""

RETURN = r"""
files:
  description: The files that changed.
  returned: success
  type: list
  elements: str
backups:
  description: The copies that were kept.
  returned: success
  type: list
  elements: str
choices:
  description: The values that would do.
  returned: when the task fails because you have to choose
  type: list
  elements: str
"""
