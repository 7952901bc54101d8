#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_capabilities
short_description: Publish capabilities as Kubernetes node labels
description:
  - Used by the collection's playbooks.
  - Labels of ours that are not asked for are withdrawn, and no other is touched.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.kubernetes
options:
  nodes:
    description: By node name, its tags. Each is a capability, or starts with C(model_), C(count_) or C(gib_).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Label a node
  gpufleet.cluster.kubernetes_capabilities:
    nodes:
      gpu03: [bf16, training, model_a100, count_8]
"""

RETURN = r"""
changed_nodes:
  description: The nodes whose labels changed.
  returned: success
  type: list
  elements: str
failures:
  description: For each node that was deleted meanwhile, the C(cause) and the C(remedy).
  returned: success, and when single nodes failed
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import connection, labels
from ..module_utils._kubernetes.api import Api
from ..module_utils._module import run_module

ARGUMENT_SPEC: dict[str, Any] = {**connection.ARGUMENT_SPEC, "nodes": {"type": "dict", "required": True}}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: labels.publish(Api(module.params), module.params["nodes"], module.check_mode))


if __name__ == "__main__":
    main()
