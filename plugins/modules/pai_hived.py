#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: pai_hived
short_description: Add or remove nodes in the HiveD config of OpenPAI's services-configuration.yaml
description:
  - Keeps physical cells, child counts, pins and quota consistent, and never writes a config that HiveD would panic on.
  - It pushes nothing. Where HiveD is not configured, it changes nothing.
  - Quota that is given in GPUs or parts of a node changes at that level.
  - A config in a quoted string, instead of a literal block, is written back on one line.
  - Adding refuses a master that the layout.yaml in the same folder names.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.editing
  - gpufleet.cluster.editing.splicing
options:
  path:
    description: The path of services-configuration.yaml.
    type: str
    required: true
  nodes:
    description: The nodes' names in Kubernetes, as a list or as text with commas, spaces and ranges.
    type: raw
    required: true
  state:
    description: Whether HiveD should have the nodes. Removing takes them out of every chain, with their pins.
    type: str
    choices: [present, absent]
    default: present
  virtual_cluster:
    description:
      - The virtual cluster that gains or loses the nodes' worth of quota. It is needed where several share the chain.
      - It must exist, unless O(new_sku) is set.
    type: str
  cell_type:
    description:
      - The chain to add to, by the name of its pool, its node type or its sku. It is needed where there are several.
      - With O(new_sku), the name of that sku.
    type: str
  new_sku:
    description: New hardware. It gets an entry in C(skuTypes), and the cell types C(NAME-NODE) and C(NAME-NODE-POOL).
    type: dict
    suboptions:
      cells_per_node:
        description: How many leaf cells a node has. That is its GPUs or, without any, its cores.
        type: int
        required: true
      gpu:
        description: The GPUs of one leaf cell; V(0) for a CPU worker.
        type: int
        default: 1
      cpu:
        description: The cores of one leaf cell.
        type: int
        required: true
      memory:
        description: The memory of one leaf cell, such as V(56334Mi).
        type: str
        required: true
"""

EXAMPLES = r"""
- name: Give two more nodes to one virtual cluster
  gpufleet.cluster.pai_hived:
    path: ~/pai-deploy/cluster-cfg/services-configuration.yaml
    nodes: gpu[03-04]
    virtual_cluster: default

- name: Add new hardware
  gpufleet.cluster.pai_hived:
    path: ~/pai-deploy/cluster-cfg/services-configuration.yaml
    nodes: gpu05
    cell_type: a100
    new_sku: {cells_per_node: 8, cpu: 11, memory: 110000Mi}
    virtual_cluster: default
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
configured:
  description: Whether the file has a HiveD config.
  returned: success
  type: bool
choices:
  description: The values that would do.
  returned: when the task fails because you have to choose
  type: list
  elements: str
"""
