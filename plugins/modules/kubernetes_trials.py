#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_trials
short_description: Run the smoke job, or one round of a benchmark or of the acceptance job, on Kubernetes nodes
description:
  - Used by the collection's playbooks. Each job is one pod on each of its nodes.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.kubernetes
  - gpufleet.cluster.kubernetes.rules
  - gpufleet.cluster.trials
options:
  operation:
    description:
      - V(hold), V(measure), V(across) and V(release) are as for M(gpufleet.cluster.slurm_trials).
      - V(smoke) is one look at the pods that prove nodes. It runs O(command) on each
        joining node of O(wanted), and takes them as far as they get within O(timeout). In check mode, the server
        judges the pods, labels and taints by a dry run.
    type: str
    required: true
    choices: [hold, measure, across, release, smoke]
  marker:
    description:
      - The marker under which the nodes are closed. Without one, they must be open and idle.
      - V(smoke) needs it, and gives it to a node that has only registered with our taint.
    type: str
  wanted:
    description:
      - By node, its pod's C(limits) and the C(gpus) that CUDA must see. By default all its whole GPUs.
      - V(smoke) needs it, and also takes the C(resources) to advertise, C(labels) and C(taints). A Node that still
        has the boot id C(rebooted_from) is not believed.
    type: dict
  image:
    description: The pods' image.
    type: str
    required: true
  pod:
    description: Merged into each pod's C(spec). Its key C(container) is merged into the container.
    type: dict
    default: {}
  acceptance_image:
    description: In place of O(image), for jobs across nodes.
    type: str
  acceptance_pod:
    description: Merged over O(pod), for jobs across nodes.
    type: dict
    default: {}
  namespace:
    description: Where the pods run.
    type: str
    default: kube-system
  pool_label:
    description: The label whose value names a node's pool. Jobs stay within one.
    type: str
  deadline:
    description: For V(smoke), seconds after which Kubernetes ends a pod.
    type: int
    default: 300
  delete_others:
    description: For V(smoke), delete other runs' pods on these nodes. Two runs that keep doing so never finish a pod.
    type: bool
    default: true
  only_wait:
    description: For V(smoke), run no pod, and wait only until each node offers a GPU.
    type: bool
    default: false
  patient:
    description: For V(smoke), keep our taint on nodes that were rebooted, even if they offer no GPU yet.
    type: bool
    default: false
  last:
    description: For V(smoke), delete the pods that are not done.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Run a command on each of two idle nodes
  gpufleet.cluster.kubernetes_trials:
    operation: measure
    attempt: a1
    sets: [[gpu01], [gpu02]]
    image: python:3.12-slim
    command: nvidia-smi
"""

RETURN = r"""
details:
  description: For each node that passed, words for the summary.
  returned: with O(operation=smoke)
  type: dict
intruders:
  description: By node, the users' pods that got past the hold.
  returned: with O(operation=smoke)
  type: dict
speeds:
  description: By node, what the built-in smoke job measured.
  returned: with O(operation=smoke)
  type: dict
pending:
  description: For each node that is not done, the C(cause) and the C(remedy) should the time run out.
  returned: with O(operation=smoke)
  type: dict
failures:
  description: For each node that failed while the others went on, the C(cause) and the C(remedy).
  returned: with O(operation=smoke), and when single nodes failed
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import connection, pod_rules, speeds
from ..module_utils._kubernetes.api import Api
from ..module_utils._kubernetes.smoke import Prover
from ..module_utils._kubernetes.trials import Trials
from ..module_utils._module import run_module
from ..module_utils._speed import rounds

ARGUMENT_SPEC: dict[str, Any] = {
    **connection.ARGUMENT_SPEC,
    **pod_rules.ARGUMENT_SPEC,
    **rounds.ARGUMENT_SPEC,
    "operation": {"type": "str", "required": True, "choices": [*rounds.OPERATIONS, "smoke"]},
    **{name: {"type": "dict", "default": {}} for name in ("pod", "acceptance_pod")},
    "wanted": {"type": "dict"},
    "image": {"type": "str", "required": True},
    **{name: {"type": "str"} for name in ("marker", "acceptance_image", "pool_label")},
    "namespace": {"type": "str", "default": "kube-system"},
    "deadline": {"type": "int", "default": 300},
    "delete_others": {"type": "bool", "default": True},
    **{name: {"type": "bool", "default": False} for name in ("last", "only_wait", "patient")},
}


def prove(api: Api, params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    prover = Prover(api, params)
    if check_mode:
        prover.rehearse()
    else:
        prover.advance(params["timeout"])
        if params["last"]:
            prover.give_up()
    return {
        "changed": not check_mode,
        "details": prover.details,
        "failures": prover.failures,
        "intruders": prover.intruders,
        "pending": prover.pending,
        "speeds": prover.speeds,
    }


def operate(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    api, operation = Api(params), params["operation"]
    if operation == "smoke":
        return prove(api, params, check_mode)
    trials = Trials(api, params)
    if operation == "hold":
        return {"changed": False, **trials.hold(params["nodes"], check_mode)}
    if check_mode:
        return {"changed": False}
    if operation == "release":
        return {"changed": False, "known_speeds": speeds.exchange(api, params["speeds"])}
    found = trials.run(params["sets"], is_across=operation == "across")
    return {"changed": False, "trials": list(map(vars, found)), "intruders": trials.intruders()}


def main() -> None:
    required = [("operation", "smoke", ("wanted", "marker"))]
    module = AnsibleModule(ARGUMENT_SPEC, required_if=required, supports_check_mode=True)
    run_module(module, lambda: operate(module.params, module.check_mode))


if __name__ == "__main__":
    main()
