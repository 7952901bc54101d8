#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubespray_info
short_description: Read a kubespray checkout's inventory and state
description:
  - Used by the collection's playbooks.
  - The result holds the inventory's passwords, so a task of your own needs C(no_log).
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.dev_box.kubespray
options:
  copies:
    description: Other copies of the inventory. Those that do not exist are left out.
    type: list
    elements: path
    default: []
"""

EXAMPLES = r"""
- name: See whether kubespray is at work
  gpufleet.cluster.kubespray_info:
    directory: ~/kubespray
  no_log: true
  register: kubespray
"""

RETURN = r"""
files:
  description: The inventory and then its copies, as M(gpufleet.cluster.files) returns them.
  returned: success
  type: list
  elements: dict
running:
  description: The C(id) and C(holder) of a run of M(gpufleet.cluster.kubespray) that is under way; else empty.
  returned: success
  type: dict
executable:
  description: The path of C(ansible-playbook); empty if there is an obstacle.
  returned: success
  type: str
obstacles:
  description: What would keep kubespray from running.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _edits
from ..module_utils._background import Jobs
from ..module_utils._errors import FleetError
from ..module_utils._kubespray import checkout
from ..module_utils._module import run_module


def _read(params: dict[str, Any]) -> dict[str, Any]:
    folder = checkout.find_folder(params["directory"])
    inventory = _edits.read(str(checkout.find_inventory(folder, params["inventory"])), missing_ok=False)
    copies = [_edits.read(path, missing_ok=True) for path in params["copies"]]
    files = [inventory, *(copy for copy in copies if copy["digest"] and copy["real_path"] != inventory["real_path"])]
    found = {"changed": False, "files": files, "running": Jobs(str(folder)).running()}
    try:
        return {**found, "executable": checkout.Checkout.from_params(params).executable, "obstacles": []}
    except FleetError as error:
        return {**found, "executable": "", "obstacles": [str(error)]}


def main() -> None:
    spec = {**checkout.ARGUMENT_SPEC, "copies": {"type": "list", "elements": "path", "default": []}}
    module = AnsibleModule(spec, supports_check_mode=True)
    run_module(module, lambda: _read(module.params))


if __name__ == "__main__":
    main()
