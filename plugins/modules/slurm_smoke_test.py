#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: slurm_smoke_test
short_description: Prove closed Slurm nodes with a job that only we can start
description:
  - Runs on the controller. It reserves the nodes, undrains them, runs one GPU job on each and optionally one across
    them all, and drains them again. No user's job can start on them meanwhile, even if the task is killed.
  - Where no partition of a node would run the job, it gets a hidden one for that time.
  - If Slurm does not start a job on nodes that are ready for it, the task fails as a whole and blames no node.
  - The nodes must be empty, and closed with the intent V(joining) or V(failed), or with no reason.
  - Check mode tests only that Slurm would take such a job from the user.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.slurm
  - gpufleet.cluster.slurm.lock
options:
  nodes:
    description: Node names.
    type: list
    elements: str
    required: true
  user:
    description: Who runs the jobs.
    type: str
    default: root
  reason:
    description: For the marker that the nodes get afterwards.
    type: str
    default: ""
  marker:
    description:
      - That whole marker, in place of O(reason). With a run's id in it, another run's nodes are left alone.
    type: str
  command:
    description: A shell command for each node. E(GPUFLEET_GPUS) holds the number of GPUs that it was given.
    type: str
    required: true
  arguments:
    description: More options for srun, for both jobs.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds that the command may take.
    type: int
    default: 300
  health_interval:
    description: Seconds between the runs of a health check that Slurm does not start, such as NHC from cron.
    type: int
    default: 0
  acceptance_command:
    description:
      - A shell command to run as one job across the nodes that passed.
      - If it fails or prints a bandwidth, it also runs on pairs, to find slow nodes. See C(docs/speed.md#links).
    type: str
  acceptance_arguments:
    description: More options for srun, for the acceptance job.
    type: list
    elements: str
    default: []
  acceptance_timeout:
    description: Seconds that each acceptance job may take.
    type: int
    default: 600
  acceptance_floor:
    description: The least C(Avg bus bandwidth), in GB/s, that the acceptance job must print.
    type: float
  acceptance_min_nodes:
    description: With fewer healthy nodes than this, all fail, since the job would not test the network.
    type: int
    default: 2
  acceptance_places:
    description: By node, its C(switch), NVLink C(domain) or GPU C(model), where Slurm does not say.
    type: dict
    default: {}
  acceptance_limits:
    description: How far a node may be under the typical bandwidth, as shares.
    type: dict
    suboptions:
      warn:
        description: It is named from here on.
        type: float
        default: 0.1
      fail:
        description: It fails from here on.
        type: float
        default: 0.3
"""

EXAMPLES = r"""
- name: Run nvidia-smi on two new nodes
  gpufleet.cluster.slurm_smoke_test:
    nodes: [gpu03, gpu04]
    command: nvidia-smi
  become: true
"""

RETURN = r"""
details:
  description: What each node passed.
  returned: success, and when single nodes failed
  type: dict
failures:
  description: For each node that failed, the C(cause) and the C(remedy).
  returned: success, and when single nodes failed
  type: dict
speeds:
  description: For each node whose command was the built-in smoke job, what that measured. The workflows judge it.
  returned: success, and when single nodes failed
  type: dict
known_speeds:
  description: The same for other members of those models, from earlier runs.
  returned: success, and when single nodes failed
  type: dict
links:
  description: For each node that ran in pairs, the C(status), C(message) and C(remedy), and its C(bandwidths).
  returned: success, and when single nodes failed
  type: dict
intruders:
  description: For each node, other jobs that started on it meanwhile, with their C(id), C(state) and C(user). It fails.
  returned: success, and when the nodes were reserved
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _lock as lock
from ..module_utils._fleet.marker import format_marker
from ..module_utils._module import run_module
from ..module_utils._slurm import client, health_check, submission
from ..module_utils._slurm.smoke import Prover
from ..module_utils._speed.acceptance import Acceptance
from ..module_utils._speed.limits import Limits

ARGUMENT_SPEC = {
    **client.ARGUMENT_SPEC,
    **health_check.ARGUMENT_SPEC,
    **lock.ARGUMENT_SPEC,
    **submission.ARGUMENT_SPEC,
    "nodes": {"type": "list", "elements": "str", "required": True},
    "reason": {"type": "str", "default": ""},
    "marker": {"type": "str"},
    "command": {"type": "str", "required": True},
    "timeout": {"type": "int", "default": 300},
    "acceptance_command": {"type": "str"},
    "acceptance_timeout": {"type": "int", "default": 600},
    "acceptance_floor": {"type": "float"},
    "acceptance_min_nodes": {"type": "int", "default": 2},
    "acceptance_places": {"type": "dict", "default": {}},
    "acceptance_limits": {
        "type": "dict",
        "apply_defaults": True,
        "options": {"warn": {"type": "float", "default": 0.1}, "fail": {"type": "float", "default": 0.3}},
    },
}


def prove(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    marker = params["marker"] or format_marker("joining", params["actor"], params["reason"])
    slurm = client.Slurm(params["prefix"])
    prover = Prover(slurm, lock.Lock.from_params(params), params["user"], marker, params["health_interval"])
    request = (params["nodes"], *submission.jobs_of(params))
    if check_mode:
        prover.check(*request)
        empty = ("details", "failures", "intruders", "speeds", "known_speeds", "links")
        return {"changed": True, **{key: {} for key in empty}}
    limits = Limits(**params["acceptance_limits"])
    return prover.prove(*request, Acceptance(limits, params["acceptance_min_nodes"], params["acceptance_places"]))


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: prove(module.params, module.check_mode))


if __name__ == "__main__":
    main()
