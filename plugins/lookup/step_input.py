# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: step_input
short_description: What a step of the current run works on
description:
  - Used by the collection's roles, whose tasks see it as C(_fleet). C(docs/architecture.md) lists its keys.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
options:
  _terms:
    description: The name of the step.
    required: true
"""

EXAMPLES = r"""
- name: Show the nodes that are due for their smoke job
  ansible.builtin.debug:
    msg: "{{ lookup('gpufleet.cluster.step_input', 'prove').nodes }}"
"""

RETURN = r"""
_raw:
  description: The step's nodes, the cluster and the settings.
  type: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._engine import run as runs
from ..plugin_utils._engine import steps


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[dict[str, Any]]:
        # A play's name is worked out with no host.
        host = (variables or {}).get("inventory_hostname")
        given = steps.inputs(runs.load(), terms[0], host) if host else {}
        return [{"title": steps.STEPS[terms[0]].title, **given}]
