# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: step_hosts
short_description: The hosts that have work in a step of the current run
description:
  - Used by the collection's playbooks, so that no play holds a host with nothing to do.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
options:
  _terms:
    description: The name of the step.
    required: true
  play:
    description: The hosts of a play that takes many steps. Its first does those that are one task for the whole batch.
    type: list
    elements: str
  turn:
    description: The host that does them in this turn at an act.
    type: str
  guarded:
    description: The step is an act, and its play takes the guard too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Run one step
  hosts: "{{ query('gpufleet.cluster.step_hosts', 'prove') }}"
"""

RETURN = r"""
_list:
  description: Inventory host names, or a pattern that matches no host.
  type: list
  elements: str
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._engine import ending, invocation, steps
from ..plugin_utils._engine import run as runs


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        # A play's hosts are worked out in ansible-playbook's own process, whatever tags or first task it was given.
        if terms[0] == "begin":
            invocation.refuse_partial()
            ending.end_at_exit()
            return ["all", "localhost"]
        if not runs.has_begun():  # --list-hosts and --syntax-check come here with no run.
            return ["!all"]
        if kwargs.get("guarded"):
            return steps.hosts_for_act(runs.load(), terms[0]) or ["!all"]
        run = runs.load()
        anchor = kwargs.get("turn") or next(iter(run.batch or kwargs.get("play", ())), None)
        return steps.hosts(run, terms[0], anchor) or ["!all"]
