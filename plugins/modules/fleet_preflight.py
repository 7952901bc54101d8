#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_preflight
short_description: Run gpu_preflight for a workflow
description:
  - Used by the collection's playbooks. It runs M(gpufleet.cluster.gpu_preflight), keeps the checks for the report, and
    returns only the verdict.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
options:
  options:
    description: The options of M(gpufleet.cluster.gpu_preflight).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Run the preflight
  gpufleet.cluster.fleet_preflight:
    options: "{{ _fleet.settings.preflight }}"
"""

RETURN = r"""
verdict:
  description: V(pass), V(warn) or V(fail).
  returned: success
  type: str
"""
