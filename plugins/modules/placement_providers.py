#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: placement_providers
short_description: Publish, reserve or withdraw nodes' accelerators in OpenStack Placement
description:
  - Keeps one resource provider for each group of alike devices, with its inventory and its capabilities as traits. It
    is nested under the host's root if Nova has made one, and otherwise under a root of ours. If Nova comes later, the
    next run moves it.
  - A device that Cyborg or Nova counts is left out. Others' providers, traits, inventories and reservations stay.
  - A provider with allocations is reserved and never deleted. One that holds your own inventory or child provider is
    not deleted either.
  - Placement has no batch write for an admin. A new node with one group takes four calls, and eight nodes are worked on
    at a time. Publishing again takes one listing, one query for each class, and two calls for each provider that
    differs or has no free device.
  - Passwords and tokens are masked, but Ansible quotes a failed task's source, so keep them in clouds.yaml or a
    variable.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.placement
options:
  nodes:
    description:
      - By node name, a dictionary with C(devices) and C(reserved).
      - C(devices) lists groups of alike devices, each with C(kind) (gpu, fpga, npu or other), C(model), C(count),
        C(memory_gib), C(capabilities) and C(pci_addresses).
      - C(reserved) sets or lifts our reservation. Without it, a node that we have reserved stays so.
      - Unless O(state=present), names are enough, as a list or as text with commas, spaces and ranges.
    type: raw
    required: true
  state:
    description:
      - V(present) makes our providers match O(nodes), and withdraws those of ours that a node no longer has.
      - V(reserved) stops new allocations, and returns the present ones at once.
      - V(absent) reserves, waits for the allocations to end, and deletes our providers.
    type: str
    choices: [present, reserved, absent]
    default: present
  timeout:
    description:
      - How long O(state=absent) waits, in seconds or as text such as V(90m). It shows what is left every 20 seconds.
      - Nodes that are still allocated then fail, and stay reserved.
    type: raw
    default: 3600
"""

EXAMPLES = r"""
- name: Publish a node
  gpufleet.cluster.placement_providers:
    cloud: research
    nodes:
      gpu03:
        reserved: false
        devices:
          - {kind: gpu, model: h100_80gb_hbm3, count: 8, memory_gib: 80, capabilities: [training, fp8]}
  delegate_to: localhost

- name: Withdraw two nodes once their allocations have ended
  gpufleet.cluster.placement_providers:
    cloud: research
    nodes: gpu[03-04]
    state: absent
    timeout: 24h
  delegate_to: localhost
"""

RETURN = r"""
busy:
  description:
    - For each node, the consumers of the providers that were to be reserved or deleted.
    - Each has C(id), C(user), C(state), C(ends) and C(text).
  returned: success, and when single nodes failed
  type: dict
changed_nodes:
  description: The nodes that changed.
  returned: success, and when single nodes failed
  type: list
  elements: str
plan:
  description: The providers that are created, updated and deleted, in words.
  returned: success, and when single nodes failed
  type: list
  elements: str
notes:
  description: What was left out or left in place, and why.
  returned: success, and when single nodes failed
  type: list
  elements: str
failures:
  description: For each node that failed while the others went on, the C(cause) and the C(remedy).
  returned: success, and when single nodes failed
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_module
from ..module_utils._placement import connection, providers
from ..module_utils._placement.api import Api

ARGUMENT_SPEC: dict[str, Any] = {
    **connection.ARGUMENT_SPEC,
    "nodes": {"type": "raw", "required": True},
    "state": {"type": "str", "choices": ["present", "reserved", "absent"], "default": "present"},
    "timeout": {"type": "raw", "default": 3600},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: providers.run(Api(module.params), module.params, module.check_mode))


if __name__ == "__main__":
    main()
