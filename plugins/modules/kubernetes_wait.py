#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_wait
short_description: Wait until cordoned Kubernetes nodes are empty
description:
  - The second half of M(gpufleet.cluster.kubernetes_drain). It evicts services and waits for work in the same way.
  - It does not fail when the time is up; RV(busy) says what is left. An open node is left alone, in RV(failures).
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.kubernetes
  - gpufleet.cluster.kubernetes.eviction
  - gpufleet.cluster.kubernetes.rules
options:
  grace:
    description: With O(end_jobs), the least number of seconds that a pod has between its stop signal and its end.
    type: int
    default: 0
  linger:
    description: Go on for up to this many seconds more, while some node holds only pods that are already stopping.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Give the jobs an hour
  gpufleet.cluster.kubernetes_wait:
    nodes: gpu[03-04]
  register: drain
"""

RETURN = r"""
busy:
  description: For each node that is not empty, its pods, each with C(id), C(user), C(state), C(ends) and C(text).
  returned: success, and on a timeout
  type: dict
evicted:
  description: The pods that were told to stop, as C(namespace/name).
  returned: success, and on a timeout
  type: list
  elements: str
disturbed:
  description: By node, those pods again, as in RV(busy) and with their C(fate).
  returned: success, and on a timeout
  type: dict
notes:
  description: Words for the operator, such as which pods never end by themselves.
  returned: success, and on a timeout
  type: list
  elements: str
failures:
  description: For each node that failed while the others went on, the C(cause) and the C(remedy).
  returned: success, and when single nodes failed
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import connection, eviction
from ..module_utils._kubernetes.api import Api
from ..module_utils._module import run_module

ARGUMENT_SPEC: dict[str, Any] = {
    **connection.ARGUMENT_SPEC,
    **eviction.ARGUMENT_SPEC,
    "grace": {"type": "int", "default": 0},
    "linger": {"type": "int", "default": 0},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: eviction.wait_until_empty(Api(module.params), module.params, module.check_mode))


if __name__ == "__main__":
    main()
