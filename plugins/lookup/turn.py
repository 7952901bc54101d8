# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: turn
short_description: A host's turn at an act of the current run
description:
  - Used by the collection's playbooks, so that the guard and its act follow each other at once on every host.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
options:
  _terms:
    description: The name of the act.
    required: true
"""

EXAMPLES = r"""
- name: Take the hosts in turns
  ansible.builtin.include_tasks: turn.yml
  loop: "{{ query('gpufleet.cluster.turn', 'reboot') }}"
"""

RETURN = r"""
_list:
  description: The first host of that turn, or nothing if the host has no part in the act.
  type: list
  elements: str
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._engine import run as runs
from ..plugin_utils._engine import steps


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **kwargs: Any) -> list[str]:
        run = runs.load()
        host, play = variables["inventory_hostname"], run.batch or list(variables["ansible_play_batch"])
        first = steps.turn_of(run, terms[0], host, play, variables["ansible_forks"])
        return [first] if first else []
