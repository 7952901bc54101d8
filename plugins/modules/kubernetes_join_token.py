#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_join_token
short_description: Make or revoke a short-lived token for kubeadm join
description:
  - A token lives for 15 minutes, and 10 seconds more for each node. Set C(no_log) on a task that makes one.
  - Either state first revokes the tokens that were made for any of these nodes, but for those that O(run) spares.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.kubernetes
options:
  nodes:
    description: Node names.
    type: list
    elements: str
    required: true
  state:
    description: V(present) makes a new token each time.
    type: str
    choices: [present, absent]
    default: present
  run:
    description:
      - Tells this run's tokens from those of a run beside it, which may be joining with them.
      - With it, another run's token is revoked only if all its nodes are ready. Otherwise that is left to expire.
    type: str
"""

EXAMPLES = r"""
- name: Make a token
  gpufleet.cluster.kubernetes_join_token:
    nodes: [gpu03]
  no_log: true
  register: bootstrap
"""

RETURN = r"""
token:
  description: The token.
  returned: when one was made
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import connection, tokens
from ..module_utils._kubernetes.api import Api
from ..module_utils._module import run_module

ARGUMENT_SPEC: dict[str, Any] = {
    **connection.ARGUMENT_SPEC,
    "nodes": {"type": "list", "elements": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "run": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    change = tokens.create if params["state"] == "present" else tokens.revoke
    run_module(module, lambda: change(Api(params), params["nodes"], module.check_mode, params["run"]))


if __name__ == "__main__":
    main()
