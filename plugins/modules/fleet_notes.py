#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_notes
short_description: Keep the workflows' notes on the controller
description:
  - Used by the collection's playbooks, for what one run leaves for the next.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.notes
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.slurm.lock
"""

EXAMPLES = r"""
- name: Read the unfinished rolls
  gpufleet.cluster.fleet_notes: {name: rolls}
"""

RETURN = r"""
entries:
  description: The document's.
  returned: with O(name)
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _lock as lock
from ..module_utils._fleet import memory
from ..module_utils._module import run_module

ARGUMENT_SPEC = {**memory.ARGUMENT_SPEC, **lock.ARGUMENT_SPEC}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    params = {**module.params, "changes": {}} if module.check_mode else module.params
    run_module(module, lambda: memory.in_a_file(params))


if __name__ == "__main__":
    main()
