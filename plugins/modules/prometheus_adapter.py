#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: prometheus_adapter
short_description: Read prometheus-adapter, write its ConfigMap, or restart and watch it
description:
  - Used by the collection's playbooks. It carries out the plans of M(gpufleet.cluster.prometheus_adapter_rule).
  - Without O(write), O(restart) and O(expect) it reads the adapter's configuration and what it serves.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.kubernetes
  - gpufleet.cluster.autoscaling.adapter
options:
  metric:
    description: A metric of pods, to ask for as each HPA that uses it does.
    type: str
  series_query:
    description: A selector to try on the adapter's Prometheus.
    type: str
  metrics_query:
    description: A query to try there.
    type: str
  write:
    description: The C(content), the notes C(owned) and C(pending), and the C(resource_version) that they replace.
    type: dict
  restart:
    description: The marker that its pods should have. They restart if it is new. An empty one removes it.
    type: str
  expect:
    description: What it must serve. With this, it is watched.
    type: dict
  wait_while:
    description: The phase to wait out.
    type: str
    choices: [rolling, lacking]
    default: rolling
  timeout:
    description: How many seconds to wait.
    type: int
    default: 0
"""

EXAMPLES = r"""
- name: Wait until the adapter has restarted
  gpufleet.cluster.prometheus_adapter:
    expect: {served: [pods/gpu_watts]}
    timeout: 20
"""

RETURN = r"""
content:
  description: The text of its configuration.
  returned: when it reads
  type: str
served:
  description: Its metrics, such as C(pods/gpu_watts).
  returned: when it reads
  type: list
  elements: str
users:
  description: By metric, the HPAs that use it.
  returned: when it reads
  type: dict
pending:
  description: The note of a change that is not finished, or null.
  returned: when it reads
  type: dict
phase:
  description: V(rolling), V(crashed), V(lacking) or V(serving).
  returned: with O(expect), unless in check mode
  type: str
detail:
  description: What it waits for, its last words, or what it lacks.
  returned: with O(expect), unless in check mode
  type: str
resource_version:
  description: The ConfigMap's version, after any write.
  returned: when it reads, and with O(write)
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._autoscaling import adapter, adapter_state, rollout
from ..module_utils._kubernetes import connection
from ..module_utils._kubernetes.api import Api
from ..module_utils._module import run_module

_READING = ("metric", "series_query", "metrics_query")
_ACTING = ("write", "restart", "expect")
ARGUMENT_SPEC: dict[str, Any] = {
    **connection.ARGUMENT_SPEC,
    **adapter.ARGUMENT_SPEC,
    **{name: {"type": "str"} for name in _READING},
    "write": {"type": "dict"},
    "restart": {"type": "str"},
    "expect": {"type": "dict"},
    "wait_while": {"type": "str", "choices": ["rolling", "lacking"], "default": "rolling"},
    "timeout": {"type": "int", "default": 0},
}


def operate(api: Api, params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if all(params[name] is None for name in _ACTING):
        return adapter_state.describe(api, params)
    return rollout.carry_out(api, params, check_mode)


def main() -> None:
    apart = [(one, other) for one in _READING for other in _ACTING]
    module = AnsibleModule(ARGUMENT_SPEC, mutually_exclusive=apart, supports_check_mode=True)
    run_module(module, lambda: operate(Api(module.params), module.params, module.check_mode))


if __name__ == "__main__":
    main()
