#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_reconfigure
short_description: Apply a planned change to the Slurm controller, or roll it back
description:
  - Used by the collection's playbooks.
  - The half of a join or a removal that runs on the controller, under the cluster's lock.
  - It backs up and writes the files, makes slurmctld load them, and drains the nodes that join. If slurmctld rejects
    the files, the old ones are put back and it is started again.
  - Settings that were made only with scontrol are made again after the reload.
  - It first settles a change that a killed run left. With no options, that is all it does.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.slurm
  - gpufleet.cluster.slurm.lock
  - gpufleet.cluster.editing.edits
options:
  join:
    description: The static nodes that the edits define.
    type: list
    elements: str
    default: []
  leave:
    description: The nodes that leave. Each must be closed and empty.
    type: list
    elements: str
    default: []
  restart:
    description: Restart slurmctld instead of running C(scontrol reconfigure).
    type: bool
    default: false
  reason:
    description: For the marker of the nodes that join.
    type: str
    default: ""
  behind:
    description: The other hosts that must take this change, each with a list of the services to restart.
    type: dict
    default: {}
  tags:
    description: By node name, the capability tags that become its C(gpufleet_) features at once, with no edit.
    type: dict
    default: {}
  joins:
    description: By partition, the nodes of O(join) that the edits put into it.
    type: dict
    default: {}
  node_sets:
    description: The members of each NodeSet.
    type: dict
    default: {}
  caught_up:
    description: The hosts that have taken a change, each with its receipt from M(gpufleet.cluster.slurmd).
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Settle an interrupted change
  gpufleet.cluster.slurm_reconfigure:
  become: true
"""

RETURN = r"""
backups:
  description: The copies that were kept.
  returned: success
  type: list
  elements: str
behind:
  description: Every host that has yet to take a change, with the services that it must restart.
  returned: success
  type: dict
notes:
  description: The settings that the reload undid, and that could not be made again.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _edits
from ..module_utils import _lock as lock
from ..module_utils._fleet.marker import format_marker
from ..module_utils._module import run_module
from ..module_utils._slurm import client, reconfigure

ARGUMENT_SPEC = {
    **client.ARGUMENT_SPEC,
    **lock.ARGUMENT_SPEC,
    **_edits.ARGUMENT_SPEC,
    "join": {"type": "list", "elements": "str", "default": []},
    "leave": {"type": "list", "elements": "str", "default": []},
    "restart": {"type": "bool", "default": False},
    "reason": {"type": "str", "default": ""},
    "behind": {"type": "dict", "default": {}},
    "tags": {"type": "dict", "default": {}},
    "joins": {"type": "dict", "default": {}},
    "node_sets": {"type": "dict", "default": {}},
    "caught_up": {"type": "dict", "default": {}},
}


def change(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    request = reconfigure.Change(
        edits=params["edits"],
        restart=params["restart"],
        marker=format_marker("joining", params["actor"], params["reason"]),
        joining=params["join"],
        leaving=params["leave"],
        behind=params["behind"],
        tags=params["tags"],
        joins=params["joins"],
        node_sets=params["node_sets"],
        caught_up=params["caught_up"],
    )
    return reconfigure.run(client.Slurm(params["prefix"]), lock.Lock.from_params(params), request, check_mode)


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: change(module.params, module.check_mode))


if __name__ == "__main__":
    main()
