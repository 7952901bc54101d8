#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubespray
short_description: Add or remove workers with a kubespray checkout
description:
  - Runs C(scale.yml) or C(remove-node.yml) with the checkout's own Ansible, after gathering the facts that they need.
  - The nodes must be workers in the inventory; see M(gpufleet.cluster.kubespray_inventory). Patterns, groups, the
    control plane and etcd members are refused.
  - C(remove-node.yml) ends whatever runs on a node, and kubespray ignores some of its own failures. The workflows
    wait for jobs before, and ask Kubernetes after.
  - Check mode tries the checkout's Ansible, the inventory and the logins.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.dev_box
  - gpufleet.cluster.dev_box.kubespray
options:
  nodes:
    description: Node names, as a list or as text with commas, spaces and ranges.
    type: raw
    required: true
  state:
    description: Whether the nodes join or leave.
    type: str
    choices: [present, absent]
    default: present
  reset:
    description: With V(false), a removal leaves the machines as they are.
    type: bool
    default: true
  allow_unreachable:
    description: Nodes that are removed without a reset if kubespray cannot log in to them. Any other such node fails.
    type: list
    elements: str
    default: []
  timeout:
    description: How long each playbook may take, in seconds or as text such as V(90m).
    type: raw
    default: 3600
  planned_inventory:
    description: For check mode, the text that the inventory will have by then.
    type: str
"""

EXAMPLES = r"""
- name: Join two workers that the inventory lists
  gpufleet.cluster.kubespray:
    directory: ~/kubespray
    executable: ~/kubespray-venv/bin/ansible-playbook
    nodes: gpu[03-04]
"""

RETURN = r"""
failures:
  description: The nodes that failed, each with a C(cause) and a C(remedy). The others went on.
  returned: when kubespray could be run
  type: dict
not_reset:
  description: The nodes whose machines a removal leaves as they are.
  returned: when kubespray could be run
  type: list
  elements: str
log:
  description: The file on the host with all that kubespray printed.
  returned: when not in check mode
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _background
from ..module_utils._kubespray import checkout, playbooks
from ..module_utils._module import run_module
from ..module_utils._text import some
from ..module_utils._transcript import Transcript

# The action plugin passes a list of names, and seconds.
ARGUMENT_SPEC = {
    **_background.ARGUMENT_SPEC,
    **checkout.ARGUMENT_SPEC,
    "nodes": {"type": "raw", "required": True},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "reset": {"type": "bool", "default": True},
    "allow_unreachable": {"type": "list", "elements": "str", "default": []},
    "timeout": {"type": "raw", "default": 3600},
    "planned_inventory": {"type": "str", "no_log": True},
}


def _act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    def kubespray(transcript: Transcript) -> playbooks.Kubespray:
        return playbooks.Kubespray(checkout.Checkout.from_params(params), params, transcript)

    if check_mode:
        return kubespray(Transcript()).plan()
    purpose = f"{'adding' if params['state'] == 'present' else 'removing'} {some(params['nodes'])} with kubespray"
    jobs = _background.Jobs(str(checkout.find_folder(params["directory"])))
    return jobs.serve(params, purpose, lambda transcript: kubespray(transcript).apply())


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: _act(module.params, module.check_mode))


if __name__ == "__main__":
    main()
