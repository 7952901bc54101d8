#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: conductor_cluster_info
short_description: Read the hosts and resource groups of IBM Spectrum Conductor
description:
  - Runs C(egosh) on a management host. The number of commands does not depend on the number of hosts.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.conductor
  - gpufleet.cluster.conductor.egosh
  - gpufleet.cluster.conductor.cluster
options:
  gather:
    description: What to read. With V([]) it only logs on.
    type: list
    elements: str
    choices: [members, resource_groups, url]
    default: [members, resource_groups, url]
"""

EXAMPLES = r"""
- name: Read the cluster
  gpufleet.cluster.conductor_cluster_info:
  become: true
  register: conductor
"""

RETURN = r"""
members:
  description: By host, its C(state), C(groups), C(gpus), our marker as C(reason), and its allocations as C(jobs).
  returned: with members
  type: dict
resource_groups:
  description: The hosts of each resource group.
  returned: with resource_groups
  type: dict
unavailable:
  description: The hosts that do not answer Conductor.
  returned: with resource_groups
  type: list
  elements: str
remnants:
  description: Hosts that have left, and that still have our marker.
  returned: with members
  type: list
  elements: str
let_in:
  description: Hosts that passed their smoke job and joined open, and whose add is unfinished.
  returned: with members
  type: list
  elements: str
stale_markers:
  description: Whether a host that has our marker has been opened since.
  returned: with members
  type: bool
url:
  description: The address of ascd's REST API. Empty while ascd is down.
  returned: with url
  type: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._conductor import cluster, connection, listings
from ..module_utils._conductor.egosh import Egosh
from ..module_utils._module import run_module

_PARTS = ["members", "resource_groups", "url"]
ARGUMENT_SPEC = {
    **cluster.ARGUMENT_SPEC,
    "gather": {"type": "list", "elements": "str", "choices": _PARTS, "default": _PARTS},
}


def look(params: dict[str, Any]) -> dict[str, Any]:
    shell, parts = Egosh.logged_on(params), params["gather"]
    result: dict[str, Any] = {"changed": False}
    if {"members", "resource_groups"} & set(parts):
        result.update(cluster.Cluster(shell, params).describe(with_members="members" in parts))
    if "url" in parts:
        result["url"] = listings.rest_url(shell)
    return result


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, supports_check_mode=True)
    run_module(module, lambda: look(connection.take_params(module)))


if __name__ == "__main__":
    main()
