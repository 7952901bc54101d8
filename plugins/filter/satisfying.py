# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: satisfying
short_description: The hosts whose accelerators satisfy a request, tightest fit first
description:
  - A host is judged by its facts from M(gpufleet.cluster.accelerator_facts) or, if it has none, by the C(gpufleet_*)
    variables of the inventory plugin P(gpufleet.cluster.fleet#inventory).
  - C(docs/capabilities.md) describes requests.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
positional: request
options:
  _input:
    description: C(hostvars), or a list of hosts' variables.
    type: raw
    required: true
  request:
    description: Text, or any of the keys C(model), C(count), C(memory_gib), C(capabilities), C(any_of) and C(none_of).
    type: raw
    required: true
  required:
    description: When no host fits, fail and say why. With V(false), return an empty list.
    type: bool
    default: true
  capabilities:
    description: Your own capabilities. By default, the first host's C(fleet_capabilities).
    type: dict
"""

EXAMPLES = r"""
- name: Anything that can train
  ansible.builtin.debug:
    msg: "{{ hostvars | gpufleet.cluster.satisfying('training') }}"

- name: The smallest idle node with four H100s
  ansible.builtin.debug:
    msg: >-
      {{ groups.state_idle | map('extract', hostvars)
         | gpufleet.cluster.satisfying({'model': 'h100', 'count': 4}) | first }}
"""

RETURN = r"""
_value:
  description: Inventory host names.
  type: list
  elements: str
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._accelerators.names import slug
from ..module_utils._capabilities import values
from ..module_utils._capabilities.catalogue import Catalogue
from ..module_utils._capabilities.offer import Offer
from ..module_utils._capabilities.request import Request
from ..module_utils._errors import FleetError


def satisfying(hosts: object, request: object, required: bool = True, capabilities: Any = None) -> list[str]:
    try:
        by_name = _by_name(hosts)
        own = next(iter(by_name.values()), {}).get("fleet_capabilities") if capabilities is None else capabilities
        catalogue = Catalogue(own)
        offers = {name: _offer(variables, catalogue) for name, variables in by_name.items()}
        parsed = Request.parse(request, catalogue, {name for offer in offers.values() for name in offer.capabilities})
        found = parsed.rank(offers)
        if required and not found:
            raise FleetError(f"No host satisfies the request: {parsed.explain(offers) or 'there is none to ask'}.")
    except FleetError as error:
        raise AnsibleFilterError(str(error)) from None
    return found


def _by_name(hosts: object) -> dict[str, Mapping[str, Any]]:
    if isinstance(hosts, Mapping):
        found = dict(hosts)
    else:
        listed = list(hosts) if isinstance(hosts, Iterable) else [hosts]
        found = {host.get("inventory_hostname") if isinstance(host, Mapping) else None: host for host in listed}
    if None in found or not all(isinstance(variables, Mapping) for variables in found.values()):
        raise FleetError("The filter takes hosts' variables.", "Give it hostvars, or names | map('extract', hostvars).")
    return found


def _offer(variables: Mapping[str, Any], catalogue: Catalogue) -> Offer:
    if facts := (variables.get("ansible_facts") or {}).get("accelerators"):
        return Offer.of_node(catalogue.groups(facts))
    count, memory = (f"gpufleet_accelerator_{name}" for name in ("count", "memory_gib"))
    return Offer(
        model=slug(variables.get("gpufleet_accelerator_model") or ""),
        count=int(values.number(variables.get(count) or 0, count)),
        memory_gib=round(values.number(variables.get(memory) or 0, memory)) or None,
        capabilities=values.words(variables.get("gpufleet_capabilities"), "gpufleet_capabilities"),
    )


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"satisfying": satisfying}
