# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: run_value
short_description: A value of the current run as a whole
description:
  - Used by the collection's playbooks.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
options:
  _terms:
    description: V(artifacts) for what the run publishes, or V(wave_sizes) for the hosts in each wave of a repair.
    required: true
"""

EXAMPLES = r"""
- name: Publish the run's artifacts
  ansible.builtin.set_stats:
    data: "{{ lookup('gpufleet.cluster.run_value', 'artifacts') }}"
"""

RETURN = r"""
_raw:
  description: The value.
  type: raw
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._engine import run as runs


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        if terms[0] == "artifacts":
            return [runs.load().artifacts]
        # --list-hosts and --syntax-check come here with no run.
        return [[len(wave) for wave in runs.load().waves] if runs.has_begun() else []]
