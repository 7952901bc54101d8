#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_notes
short_description: Keep the workflows' notes in Kubernetes
description:
  - Used by the collection's playbooks, for what one run leaves for the next.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.notes
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.kubernetes
  - gpufleet.cluster.kubernetes.lock
options:
  shun:
    description: By node, whether it is to have the taint that sends pods elsewhere while another node has room.
    type: dict
"""

EXAMPLES = r"""
- name: Read the unfinished rolls
  gpufleet.cluster.kubernetes_notes: {name: rolls}
"""

RETURN = r"""
entries:
  description: The document's.
  returned: with O(name)
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._fleet import memory
from ..module_utils._kubernetes import connection, cordon, lease, notes
from ..module_utils._kubernetes.api import Api
from ..module_utils._module import run_module

ARGUMENT_SPEC: dict[str, Any] = {
    **memory.ARGUMENT_SPEC,
    **connection.ARGUMENT_SPEC,
    **lease.ARGUMENT_SPEC,
    "shun": {"type": "dict"},
}


def operate(params: dict[str, Any]) -> dict[str, Any]:
    if params["shun"]:
        return cordon.shun(Api(params), params["shun"])
    return notes.on_a_lease(Api(params), params)


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    unchanging: dict[str, Any] = {"changes": {}, "shun": None} if module.check_mode else {}
    run_module(module, lambda: operate({**module.params, **unchanging}))


if __name__ == "__main__":
    main()
