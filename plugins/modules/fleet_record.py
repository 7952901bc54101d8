#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_record
short_description: Take a step's result into the current run
description:
  - Used by the collection's playbooks. It moves each node on to its next step, or notes why it failed.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
options:
  step:
    description: The name of the step.
    type: str
    required: true
  result:
    description: The result of the step's last task, or of the one that failed.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Record the result
  gpufleet.cluster.fleet_record:
    step: prove
    result: "{{ _fleet_result }}"
"""
