#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_drain
short_description: Drain, down or resume Slurm nodes without losing a job
description:
  - Runs on the controller, and takes any number of nodes in a fixed number of Slurm commands.
  - "Writes the reason as a marker, C(gpufleet/1 <intent>: <who and why>). A reason that somebody else wrote is kept,
    and their drain is not lifted."
  - A node is empty when no job is running, suspended or completing on it. A job that is completing anywhere counts
    on all of its nodes.
  - A timer on a drain (C(ResumeAfter)) is cleared. Without O(force), a node fails if a drain would end its job or would
    not last, which is while it powers up for a job, while a reboot or power-down is pending, and under
    C(idle_on_node_suspend).
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.slurm
  - gpufleet.cluster.slurm.lock
  - gpufleet.cluster.marker
options:
  nodes:
    description: Node names, as a list or as text with commas, spaces and ranges. Each must exist. V(ALL) is refused.
    type: raw
    required: true
  state:
    description:
      - V(drained) lets running jobs finish and starts no new one.
      - V(down) drains first, and refuses a busy node unless O(force) is set.
      - V(resumed) opens nodes that carry our marker, with no check of ours. The C(resume_nodes) playbook has those.
        A node that a health check such as NHC has failed meanwhile opens only if that does not fail it again.
    type: str
    choices: [drained, down, resumed]
    default: drained
  wait:
    description:
      - Wait until the nodes are empty, and show the jobs that are left every 20 seconds.
      - With O(state=resumed), wait for the next turn of the health check, rather than fail a node that it failed.
    type: bool
    default: true
  health_interval:
    description: Seconds between the runs of a health check that Slurm does not start, such as NHC from cron.
    type: int
    default: 0
  wait_for_save:
    description:
      - Wait until slurmctld has saved a new drain, so that it outlasts a crash. A busy one takes up to five seconds.
      - Where C(StateSaveLocation) cannot be read, this always takes seven.
    type: bool
    default: true
  timeout:
    description: How long to wait, in seconds or as text such as V(90m). Then the task fails, and the nodes stay closed.
    type: raw
    default: 3600
  force:
    description: Allow a change that ends or requeues jobs.
    type: bool
    default: false
  take_over:
    description: Replace somebody else's reason, or lift their drain.
    type: bool
    default: false
  max_unavailable:
    description: Refuse to leave more than this count, or percentage, of any partition out of service.
    type: raw
  groups:
    description: The groups for O(max_unavailable) as lists of nodes by name, in place of the partitions.
    type: dict
"""

EXAMPLES = r"""
- name: Drain two nodes, and wait up to a day for their jobs
  gpufleet.cluster.slurm_drain:
    nodes: gpu[03-04]
    reason: firmware update, ticket 4711
    timeout: 24h
  become: true

- name: Open them again
  gpufleet.cluster.slurm_drain:
    nodes: [gpu03, gpu04]
    state: resumed
  become: true
"""

RETURN = r"""
changed_nodes:
  description: The nodes whose state or reason changed.
  returned: success
  type: list
  elements: str
busy:
  description: For each node that is not empty, its jobs, each with C(id), C(state), C(user) and C(ends).
  returned: success, and on a timeout
  type: dict
disturbed:
  description: By node, the jobs that O(force) ended or requeued, as in RV(busy) and with their C(fate).
  returned: success, and on a timeout
  type: dict
failures:
  description: For each node that failed while the others went on, the C(cause) and the C(remedy).
  returned: success, and when single nodes failed
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _lock as lock
from ..module_utils._fleet import marking
from ..module_utils._fleet.budget import Budget
from ..module_utils._module import run_module
from ..module_utils._slurm import client, drain, health_check

ARGUMENT_SPEC = {
    **client.ARGUMENT_SPEC,
    **health_check.ARGUMENT_SPEC,
    **lock.ARGUMENT_SPEC,
    **marking.ARGUMENT_SPEC,
    # The action plugin expands nodes into a list, and does the waiting.
    "nodes": {"type": "raw", "required": True},
    "wait": {"type": "bool", "default": True},
    "timeout": {"type": "raw", "default": 3600},
    "state": {"type": "str", "choices": ["drained", "down", "resumed"], "default": "drained"},
    "wait_for_save": {"type": "bool", "default": True},
    "force": {"type": "bool", "default": False},
    "max_unavailable": {"type": "raw"},
    "groups": {"type": "dict"},
}


def change(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    request = drain.Request(
        names=params["nodes"],
        state=params["state"],
        marking=marking.Marking(**marking.options_of(params)),
        force=params["force"],
        budget=None if params["max_unavailable"] in (None, "") else Budget(params["max_unavailable"], params["groups"]),
        waits_for_save=params["wait_for_save"],
        health_interval=params["health_interval"],
    )
    return drain.run(client.Slurm(params["prefix"]), lock.Lock.from_params(params), request, check_mode)


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: change(module.params, module.check_mode))


if __name__ == "__main__":
    main()
