#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: conductor_hosts
short_description: Close, open or remove hosts of IBM Spectrum Conductor for a workflow
description:
  - Used by the collection's playbooks. It runs C(egosh) on a management host, on whole batches.
  - Management hosts are refused. A host that fails is listed in RV(failures), and the task succeeds.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.conductor
  - gpufleet.cluster.conductor.egosh
  - gpufleet.cluster.conductor.cluster
  - gpufleet.cluster.conductor.unpredictable
  - gpufleet.cluster.slurm.lock
options:
  operation:
    description:
      - V(tidy) drops the markers of hosts that have been opened. V(expect) marks hosts that are about to join.
      - V(admit) confirms that they answer and are in their resource groups.
      - V(close) lets running work finish. V(mark) rewrites our marker. V(open) lifts a close of our own.
      - V(wait) waits until closed hosts have no allocation. V(reclaim) ends their work.
      - V(remove) tries once to remove hosts that are closed or unavailable, and empty.
    type: str
    required: true
    choices: [tidy, expect, admit, close, mark, open, wait, reclaim, remove]
  nodes:
    description: Host names, with or without their domain.
    type: list
    elements: str
    default: []
  markers:
    description:
      - By host, a dictionary with the marker's C(intent) and C(text), and the marker that is C(expected) now.
      - For V(expect), C(proven) says that the host may take work as soon as it joins.
    type: dict
    default: {}
  resource_groups:
    description: For V(admit), by host, the groups that it must be in. Otherwise any one will do.
    type: dict
    default: {}
  hold:
    description: For V(admit), close the hosts that came up open.
    type: bool
    default: false
  take_over:
    description: Adopt somebody else's close.
    type: bool
    default: false
  max_unavailable:
    description: Refuse to leave more than this count, or percentage, of any resource group out of service.
    type: str
  timeout:
    description: Seconds that V(admit) and V(wait) go on looking.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Close a host
  gpufleet.cluster.conductor_hosts:
    operation: close
    nodes: [gpu03]
  become: true
  register: closed
  failed_when: closed is failed or closed.failures
"""

RETURN = r"""
busy:
  description: For each host that is not empty, its allocations.
  returned: success
  type: dict
failures:
  description: For each host that failed, the C(cause) and the C(remedy).
  returned: success
  type: dict
pending:
  description: The same for hosts that V(admit) or V(remove) may yet succeed with.
  returned: success
  type: dict
groups:
  description: By host, its resource groups.
  returned: from admit
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _lock as lock
from ..module_utils._conductor import cluster, connection, hosts
from ..module_utils._module import run_module

ARGUMENT_SPEC = {
    **cluster.ARGUMENT_SPEC,
    **lock.ARGUMENT_SPEC,
    "operation": {"type": "str", "required": True, "choices": list(hosts.OPERATIONS)},
    "nodes": {"type": "list", "elements": "str", "default": []},
    "markers": {"type": "dict", "default": {}},
    "resource_groups": {"type": "dict", "default": {}},
    "hold": {"type": "bool", "default": False},
    "take_over": {"type": "bool", "default": False},
    "max_unavailable": {"type": "str"},
    "timeout": {"type": "int", "default": 0},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC)
    run_module(module, lambda: hosts.operate(connection.take_params(module)))


if __name__ == "__main__":
    main()
