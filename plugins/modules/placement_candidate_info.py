#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: placement_candidate_info
short_description: Ask OpenStack Placement which nodes can satisfy a capability request now
description:
  - Looks at the devices that M(gpufleet.cluster.placement_providers) has published, of every kind, and counts only
    those that are neither allocated nor reserved. Hosts that Nova has disabled are left out.
  - One group of alike devices must satisfy the whole request.
  - Unlike a plain query, it needs no resource class, and does not fail on a capability that no node has ever had.
  - Allocates nothing. Finding no node is not a failure.
  - Passwords and tokens are masked, but Ansible quotes a failed task's source, so keep them in clouds.yaml or a
    variable.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.placement
options:
  request:
    description:
      - A dictionary with any of C(model), C(count), C(memory_gib), C(capabilities), C(any_of) and C(none_of).
      - Or a list or text, such as V(training,fp8,count=4).
    type: raw
    required: true
  capabilities:
    description:
      - Your own capabilities, as rules by name. Those that a node has published are known without this.
      - A name that is neither built in, published nor given here is taken for a typo.
    type: dict
"""

EXAMPLES = r"""
- name: Find four free devices that can train
  gpufleet.cluster.placement_candidate_info:
    cloud: research
    request: {capabilities: [training], count: 4}
  delegate_to: localhost
  register: found
  failed_when: not found.nodes

- name: Find a GPU or an FPGA
  gpufleet.cluster.placement_candidate_info:
    cloud: research
    request: {any_of: [dl_temporal, dl_spatial]}
  delegate_to: localhost
"""

RETURN = r"""
nodes:
  description: The names of the nodes that fit, the tightest fit first.
  returned: success
  type: list
  elements: str
candidates:
  description:
    - The providers that fit, in the same order.
    - Each has C(node), C(provider), C(uuid), C(resource_class), C(kind), C(model), C(free), C(memory_gib) and
      C(capabilities).
  returned: success
  type: list
  elements: dict
reason:
  description: Why no node fits. Empty if one does.
  returned: success
  type: str
  sample: "No node can satisfy the request now: gpu01 (only 2 of 8 free), gpu02 (no fp8)."
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._module import run_module
from ..module_utils._placement import candidates, connection
from ..module_utils._placement.api import Api

ARGUMENT_SPEC: dict[str, Any] = {
    **connection.ARGUMENT_SPEC,
    "request": {"type": "raw", "required": True},
    "capabilities": {"type": "dict"},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: candidates.run(Api(module.params), module.params))


if __name__ == "__main__":
    main()
