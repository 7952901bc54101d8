#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_machine
short_description: Ask a machine who it is and what work it runs, or note its last repair
description:
  - Used by the collection's playbooks, in the plan and again before each act that could end work.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.nvml
options:
  known_as:
    description: The names that a scheduler has for the node. Those that lead to this machine count among its own.
    type: list
    elements: str
    default: []
  work:
    description: Also look for Slurm's jobs, and for processes that compute on an NVIDIA GPU.
    type: bool
    default: false
  describe:
    description: Also return the C(versions) of its driver and kernel, and its C(nvlink_domain).
    type: bool
    default: false
  allowed_processes:
    description: Names or patterns of processes that are no work.
    type: list
    elements: str
    default: []
  stamp:
    description:
      - Only write this to C(/var/lib/gpufleet/repair.json), so that a rerun of a repair passes over a finished node.
      - It has the repair's C(id), the time C(at) which it was done, and what else tells it from another.
    type: dict
"""

EXAMPLES = r"""
- name: Look before a reboot
  gpufleet.cluster.fleet_machine:
    known_as: [gpu03]
    work: true
  become: true
"""

RETURN = r"""
machine:
  description: Its C(hostname), other C(names) and addresses, C(machine_id), C(system_uuid), C(boot_id) and C(daemons).
  returned: without O(stamp)
  type: dict
work:
  description: What it runs, each with C(id), C(user) and C(text).
  returned: without O(stamp)
  type: list
  elements: dict
stamp:
  description: Its last repair, or nothing.
  returned: without O(stamp)
  type: dict
node:
  description: Under C(stamp), what was written.
  returned: with O(stamp)
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._fleet import machine, stamp
from ..module_utils._module import run_module
from ..module_utils._nvml import survey

ARGUMENT_SPEC: dict[str, Any] = {
    **survey.ARGUMENT_SPEC,
    "known_as": {"type": "list", "elements": "str", "default": []},
    "work": {"type": "bool", "default": False},
    "describe": {"type": "bool", "default": False},
    "allowed_processes": {"type": "list", "elements": "str", "default": []},
    "stamp": {"type": "dict"},
}


def operate(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return machine.read(params) if params["stamp"] is None else stamp.write(params["stamp"], check_mode)


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: operate(module.params, module.check_mode))


if __name__ == "__main__":
    main()
