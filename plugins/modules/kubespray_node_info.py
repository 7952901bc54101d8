#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubespray_node_info
short_description: Check that kubespray can add this machine
description:
  - Used by the collection's playbooks.
  - Runs on the machine itself.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
options:
  address:
    description: A name or IPv4 address of this machine, for the cluster to use.
    type: str
    required: true
  login:
    description: Where the control node reaches it.
    type: str
    default: ""
  member:
    description: Whether the cluster has a Node for it. If not, the machine must hold no kubelet's credentials.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Find the address for the inventory
  gpufleet.cluster.kubespray_node_info:
    address: "{{ inventory_hostname }}"
  become: true
"""

RETURN = r"""
node:
  description: Its C(ip), its C(login), and its lasting global addresses in C(ipv6).
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubespray import node
from ..module_utils._module import run_module


def _read(params: dict[str, Any]) -> dict[str, Any]:
    if not params["member"]:
        node.check_unjoined()
    found = {"ip": node.own_address(params["address"]), "login": params["login"], "ipv6": node.ipv6_addresses()}
    return {"changed": False, "node": found}


def main() -> None:
    spec = {
        "address": {"type": "str", "required": True},
        "login": {"type": "str", "default": ""},
        "member": {"type": "bool", "default": False},
    }
    module = AnsibleModule(spec, supports_check_mode=True)
    run_module(module, lambda: _read(module.params))


if __name__ == "__main__":
    main()
