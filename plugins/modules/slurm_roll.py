#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_roll
short_description: Book Slurm nodes for maintenance, warn their jobs, or say which switch each is under
description:
  - Used by the collection's playbooks. With neither O(book) nor O(signal) it only reads the topology.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.slurm
  - gpufleet.cluster.slurm.lock
options:
  book:
    description: By node, the time C(not_before) which it is to be closed, and whether to C(backfill) it after that.
    type: dict
  markers:
    description: By node, the hold that is C(expected) on it.
    type: dict
    default: {}
  max_unavailable:
    description: The budget, in which a booked node counts as out.
    type: raw
    default: 100%
  groups:
    description: The nodes of each group of the budget, if those are not the partitions.
    type: dict
  signal:
    description: The signal for the jobs on O(nodes).
    type: str
  nodes:
    description: Closed nodes.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds to wait for a booked node's time, or for the signalled jobs to exit.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Give the jobs two minutes to save their work
  gpufleet.cluster.slurm_roll: {nodes: [gpu03], signal: USR1, timeout: 120}
"""

RETURN = r"""
busy:
  description: The nodes whose time has not come, with their jobs.
  returned: with O(book)
  type: dict
disturbed:
  description: By node, the jobs that got the signal, each with its C(fate).
  returned: with O(signal)
  type: dict
switches:
  description: By node, its leaf switch or block.
  returned: with neither
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _lock as lock
from ..module_utils._module import run_module
from ..module_utils._slurm import booking, client, grace, topology

ARGUMENT_SPEC: dict[str, Any] = {
    **client.ARGUMENT_SPEC,
    **lock.ARGUMENT_SPEC,
    "book": {"type": "dict"},
    "markers": {"type": "dict", "default": {}},
    "max_unavailable": {"type": "raw", "default": "100%"},
    "groups": {"type": "dict"},
    "signal": {"type": "str"},
    "nodes": {"type": "list", "elements": "str", "default": []},
    "timeout": {"type": "int", "default": 0},
}


def operate(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    slurm = client.Slurm(params["prefix"])
    if params["book"] and not check_mode:
        return booking.book(slurm, lock.Lock.from_params(params), params)
    if params["signal"] and not check_mode:
        return grace.give(slurm, params["nodes"], params["signal"], params["timeout"])
    places = topology.places(slurm, slurm.nodes().values())
    return {"changed": False, "switches": {name: place.switch for name, place in places.items()}}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, mutually_exclusive=[("book", "signal")], supports_check_mode=True)
    run_module(module, lambda: operate(module.params, module.check_mode))


if __name__ == "__main__":
    main()
