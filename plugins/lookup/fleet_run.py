# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: fleet_run
short_description: What a play or a task must know of the current run
description:
  - Used by the collection's playbooks.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
options:
  _terms:
    description: >-
      The hosts of the V(first), the V(next) or the V(last) play; where the V(controller) is; this host's V(ticket); or
      the run's V(artifacts).
    required: true
"""

EXAMPLES = r"""
- name: Take the nodes through their steps
  hosts: "{{ lookup('gpufleet.cluster.fleet_run', 'next') }}"
"""

RETURN = r"""
_raw:
  description: The value.
  type: raw
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils import _platforms
from ..plugin_utils._engine import ending, invocation, lead, tickets
from ..plugin_utils._engine import run as runs

_NO_HOST = ["!all"]


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **kwargs: Any) -> list[Any]:
        return [self._value(terms[0], variables)]

    def _value(self, term: str, variables: dict[str, Any]) -> Any:
        # A play's hosts are worked out in ansible-playbook's own process, whatever tags or first task it was given.
        if term == "first":
            invocation.refuse_partial()
            ending.end_at_exit()
            if runs.has_begun() and not runs.load().reported:
                raise AnsibleError("The workflow before this one has not come to its end, so this one does not begin.")
            return ["all", "localhost"]
        if term == "ticket":
            host = variables["inventory_hostname"]
            return {} if tickets.read("reply", host, keep=True) else tickets.read("ticket", host, keep=True) or {}
        if term == "controller":
            return tickets.shared()["controller"]
        if not runs.has_begun():  # --list-hosts and --syntax-check come here with no run.
            return _NO_HOST
        run = runs.load()
        if term == "next":
            ending.keep_for_exit(run, variables, self._templar.template)
            if run.supplied:
                _platforms.module_of(run.settings["platform"])  # Once here, and not in each task's own process.
            return lead.hosts_of_next_play(run) or _NO_HOST
        return [run.anchor] if term == "last" else run.artifacts
