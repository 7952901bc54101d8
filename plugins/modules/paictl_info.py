#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: paictl_info
short_description: Compare the dev box's OpenPAI configuration with the cluster's
description:
  - Runs on the dev box. Pulls the cluster's configuration into a temporary folder.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.dev_box.paictl
options:
  pull:
    description: With V(false), only the dev box is read.
    type: bool
    default: true
  content:
    description: Also return the files, which hold passwords.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Find out whether the dev box's copy is stale
  gpufleet.cluster.paictl_info:
  register: pulled
"""

RETURN = r"""
cluster_id:
  description: The cluster's id.
  returned: when O(pull=true)
  type: str
digest:
  description: Stands for the cluster's configuration, in M(gpufleet.cluster.paictl).
  returned: when O(pull=true)
  type: str
differing:
  description: Which of C(layout.yaml) and C(services-configuration.yaml) have other lines in the cluster.
  returned: when O(pull=true)
  type: list
  elements: str
pulled:
  description: By name, those two files in the cluster, as Latin-1.
  returned: when O(pull=true) and O(content=true)
  type: dict
files:
  description: By name, those two files on the dev box, as M(gpufleet.cluster.files) returns them.
  returned: when O(content=true)
  type: dict
pending:
  description: Whether a change is under way or was cut short.
  returned: success
  type: bool
running:
  description: The C(id) and C(holder) of a run of M(gpufleet.cluster.paictl) that is under way; else empty.
  returned: success
  type: dict
"""

import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _edits
from ..module_utils._background import Jobs
from ..module_utils._errors import FleetError
from ..module_utils._module import run_module
from ..module_utils._pai import paictl, pending
from ..module_utils._transcript import Transcript


def _read(params: dict[str, Any]) -> dict[str, Any]:
    folder = params["config_dir"]
    files = {name: _edits.read(os.path.join(folder, name), True) for name in (paictl.LAYOUT, paictl.SERVICES)}
    if missing := [file["path"] for file in files.values() if not file["digest"]]:
        raise FleetError(
            f"There is no file {missing[0]}.",
            f"Set fleet_openpai_config_dir, or fetch the files with `paictl.py config pull -o {folder}`.",
        )
    found = {"changed": False, "pending": pending.load(folder) is not None, "running": Jobs(folder).running()}
    contents: dict[str, Any] = {"files": files}
    if params["pull"]:
        tool = paictl.Paictl(params, Transcript())
        pulled = tool.pull()
        differing = paictl.differing({name: file["content"] for name, file in files.items()}, pulled)
        found.update(cluster_id=tool.cluster_id, digest=paictl.digest(pulled), differing=differing)
        contents["pulled"] = {name: pulled[name] for name in files}
    return {**found, **contents} if params["content"] else found


def main() -> None:
    flags = {"pull": {"type": "bool", "default": True}, "content": {"type": "bool", "default": False}}
    module = AnsibleModule({**paictl.ARGUMENT_SPEC, **flags}, supports_check_mode=True)
    run_module(module, lambda: _read(module.params))


if __name__ == "__main__":
    main()
