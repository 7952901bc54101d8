#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: prometheus_adapter_rule
short_description: Manage a rule of prometheus-adapter
description:
  - Edits one rule in the adapter's ConfigMap. The other rules and the comments stay byte for byte, and a concurrent
    edit is not overwritten. A rule that this module did not write is never changed or removed.
  - The rule is validated first, and tried on Prometheus if the API server can reach that.
  - After a change the adapter is restarted. If it does not come back, or no longer serves a metric, the old
    configuration is restored. A run finishes the change of one that was killed.
  - Metrics that a pattern finds, and that no HPA uses, may go without a rollback, since their series may have ended.
  - An equal rule of somebody else's is used as it is. The adapter is restarted if it has not read that rule's ConfigMap
    since an edit.
  - A missing key C(rules) is added with a comment, and both go with the last rule. In JSON, the empty list stays.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes
  - gpufleet.cluster.kubernetes
  - gpufleet.cluster.autoscaling.adapter
options:
  rule:
    description: The rule, as a dictionary or as YAML text. It may stand alone in a list under C(rules).
    type: raw
  name:
    description: The metric that the rule gives. It is needed only where the rule does not tell, or without O(rule).
    type: str
  state:
    description: V(absent) leaves a rule that an HPA still uses, with a warning.
    type: str
    choices: [present, absent]
    default: present
  take_over:
    description: Where somebody else's rule gives the same metric, put ours after it, so that ours wins.
    type: bool
    default: false
  timeout:
    description:
      - How long the adapter may take to restart, in seconds or as text such as V(10m).
      - It then has a fifth of this to serve its metrics again.
    type: raw
    default: 300
"""

EXAMPLES = r"""
- name: Serve each pod's GPU power
  gpufleet.cluster.prometheus_adapter_rule:
    rule:
      seriesQuery: DCGM_FI_DEV_POWER_USAGE{exported_pod!=""}
      resources:
        overrides:
          exported_namespace: {resource: namespace}
          exported_pod: {resource: pod}
      name: {as: gpu_watts}
      metricsQuery: sum by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>})

- name: Stop serving it
  gpufleet.cluster.prometheus_adapter_rule:
    name: gpu_watts
    state: absent
"""

RETURN = r"""
metric:
  description: The metric's name.
  returned: success
  type: str
changes:
  description: What was done, or would be.
  returned: success
  type: list
  elements: str
notes:
  description: The warnings.
  returned: success
  type: list
  elements: str
rolled_back:
  description: The change broke the adapter, and was undone.
  returned: when that happened
  type: bool
"""
