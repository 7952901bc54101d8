#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubespray_inventory
short_description: Add or remove workers in kubespray's inventory
description:
  - Edits a YAML or INI inventory, and runs nothing. Control plane hosts and etcd members are refused.
  - A new host takes the C(ansible_*) settings of the last worker that has any, with its own addresses.
  - C(ansible_connection=local) is not copied. A template in C(access_ip), C(ip6) or C(access_ip6) is.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.editing
  - gpufleet.cluster.editing.splicing
options:
  path:
    description: The inventory file.
    type: str
    required: true
  copies:
    description: More files that get the same change, such as OpenPAI's second hosts.yml. All are written, or none.
    type: list
    elements: str
    default: []
  hosts:
    description: The workers.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: The name in the inventory, which kubespray makes the machine's hostname. Lowercase.
        type: str
        required: true
      ip:
        description: Its IPv4 address. A new host needs one.
        type: str
      ansible_host:
        description: Where SSH reaches it, if not at O(hosts[].ip).
        type: str
      addresses:
        description:
          - Its further addresses by variable, such as C(ip6). An empty one is left out.
          - A variable that repeats the other workers' C(ip), C(ansible_host) or C(ip6) is set without this. Any other
            address that each of them has must be given.
        type: dict
      gpu:
        description:
          - Whether it joins the group C(gpu), in a file that has one.
          - If neither this nor O(groups) is set, it does if the worker that it is modelled on is a member.
        type: bool
  groups:
    description:
      - Groups that must hold the hosts, beside the workers' group. Old and new names mean the same, so V(kube_node)
        finds C(kube-node).
      - V(gpu) is created if it is missing. Any other must exist. Removing takes a host out of every group.
    type: list
    elements: str
    default: []
  state:
    description: Whether the inventory should list the hosts. Remove them only after kubespray's remove-node.yml.
    type: str
    choices: [present, absent]
    default: present
"""

EXAMPLES = r"""
- name: Add two workers to both of OpenPAI's copies
  gpufleet.cluster.kubespray_inventory:
    path: ~/pai-deploy/kubespray/inventory/pai/hosts.yml
    copies: [~/pai-deploy/cluster-cfg/hosts.yml]
    hosts:
      - {name: gpu03, ip: 10.0.0.13}
      - {name: cpu01, ip: 10.0.0.21, gpu: false}

- name: Remove one
  gpufleet.cluster.kubespray_inventory:
    path: ~/kubespray/inventory/prod/inventory.ini
    hosts: [{name: gpu02}]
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
"""
