#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: paictl
short_description: Push OpenPAI's configuration and restart its services
description:
  - Runs on the dev box. Stops rest-server, hivedscheduler and job-exporter, pushes C(layout.yaml) and
    C(services-configuration.yaml), and starts them again after cluster-configuration. Job submission pauses meanwhile.
  - Does nothing if the cluster has these files already. The cluster's other files stay as they are.
  - If the services do not come back, the previous configuration is pushed and they are started with it.
  - First finishes or undoes a change that was cut short.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.dev_box
  - gpufleet.cluster.dev_box.paictl
  - gpufleet.cluster.editing.edits
options:
  based_on:
    description:
      - The C(digest) from M(gpufleet.cluster.paictl_info), taken before the files were edited. If somebody has pushed
        since, the task fails.
      - Without it, the task only settles a change that was cut short.
    type: str
  contents:
    description: By name, what to push in place of the files in O(config_dir), as Latin-1.
    type: dict
  restart:
    description: Restart the services even if the cluster has this configuration.
    type: bool
    default: false
  timeout:
    description: How long each stop, push and start may take, in seconds or as text such as V(15m).
    type: raw
    default: 600
"""

EXAMPLES = r"""
- name: Make sure that the dev box has the cluster's files
  gpufleet.cluster.paictl_info:
  register: pulled
  failed_when: pulled is failed or pulled.differing | length > 0

- name: Take a worker out of the layout
  gpufleet.cluster.pai_layout:
    path: ~/pai-deploy/cluster-cfg/layout.yaml
    machines: [{hostname: gpu03}]
    state: absent

- name: And out of HiveD
  gpufleet.cluster.pai_hived:
    path: ~/pai-deploy/cluster-cfg/services-configuration.yaml
    nodes: gpu03
    state: absent

- name: Load both
  gpufleet.cluster.paictl:
    based_on: "{{ pulled.digest }}"
"""

RETURN = r"""
backups:
  description: The copies that were kept of the files in O(edits).
  returned: success
  type: list
  elements: str
notes:
  description: What an operator should know, such as that job-exporter did not start.
  returned: success
  type: list
  elements: str
log:
  description: The file on the dev box with all that paictl printed.
  returned: when not in check mode
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _background, _edits
from ..module_utils._module import run_module
from ..module_utils._pai import paictl
from ..module_utils._pai.rollout import Rollout
from ..module_utils._transcript import Transcript

# The action plugin passes seconds.
ARGUMENT_SPEC = {
    **_background.ARGUMENT_SPEC,
    **_edits.ARGUMENT_SPEC,
    **paictl.ARGUMENT_SPEC,
    "based_on": {"type": "str"},
    "contents": {"type": "dict", "no_log": True},
    "restart": {"type": "bool", "default": False},
    "timeout": {"type": "raw", "default": 600},
}


def _act(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if check_mode:
        return Rollout(params, Transcript()).plan()
    jobs = _background.Jobs(params["config_dir"])
    return jobs.serve(params, "restarting OpenPAI's services", lambda transcript: Rollout(params, transcript).apply())


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: _act(module.params, module.check_mode))


if __name__ == "__main__":
    main()
