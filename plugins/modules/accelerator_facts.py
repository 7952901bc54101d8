#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: accelerator_facts
short_description: List a host's GPUs, AI accelerators and FPGAs
description:
  - Finds NVIDIA and AMD GPUs, Gaudi, Inferentia, Trainium and FPGAs on the PCI bus, with or without their drivers.
  - NVML adds the details of NVIDIA GPUs. If it fails, the task warns and still lists what the bus shows.
  - Needs no root and nothing installed on the host.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.info
  - gpufleet.cluster.nvml
attributes:
  facts:
    description: Returns C(ansible_facts), which become host variables.
    support: full
options:
  pci_ids:
    description: More devices to list, or other names for known ones. An FPGA's id depends on the image that it runs.
    type: list
    elements: dict
    default: []
    suboptions:
      id:
        description: C(vendor:device) in hexadecimal, as C(lspci -nn) shows it. Quote it.
        type: str
        required: true
      kind:
        description: V(gpu), V(npu), V(fpga) or V(other).
        type: str
        default: other
      model:
        description: The name to report.
        type: str
"""

EXAMPLES = r"""
- name: List the accelerators, and a site's own FPGA card
  gpufleet.cluster.accelerator_facts:
    pci_ids:
      - {id: "1172:2494", kind: fpga, model: Arria 10 reference board}

- name: Show the GPUs on NUMA node 0
  ansible.builtin.debug:
    msg: "{{ ansible_facts.accelerators.devices | selectattr('kind', '==', 'gpu') | selectattr('numa_node', '==', 0) }}"
"""

RETURN = r"""
ansible_facts:
  description: The facts.
  returned: success
  type: dict
  contains:
    accelerators:
      description: What was found.
      type: dict
      contains:
        counts: {description: The number of devices of each kind that is present., type: dict}
        nvidia_driver: {description: The NVIDIA driver's version or null., type: str}
        cuda_version: {description: The newest CUDA that the driver supports or null., type: str}
        nvml_error: {description: Why NVML could not describe every NVIDIA GPU. Otherwise null., type: str}
        devices:
          description:
            - One entry for each device, in PCI order. A value that is not known is null.
            - A GPU that NVML describes also has the keys of C(gpus) in M(gpufleet.cluster.gpu_preflight),
              with C(name) as C(model).
          type: list
          elements: dict
          contains:
            kind: {description: "V(gpu), V(npu), V(fpga) or V(other).", type: str}
            vendor: {description: A short name such as V(nvidia) or else the PCI vendor id., type: str}
            model: {description: The model's name or else its PCI id., type: str}
            pci_address: {description: The address as sysfs writes it., type: str}
            pci_id: {description: "C(vendor:device).", type: str}
            driver: {description: The kernel driver that is bound to it., type: str}
            numa_node: {description: The NUMA node., type: int}
            memory_mib: {description: Memory of NVIDIA and AMD GPUs., type: int}
            sriov: {description: The possible C(total) of virtual functions and the enabled C(functions)., type: dict}
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._accelerators.facts import ARGUMENT_SPEC, gather
from ..module_utils._module import run_module


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)

    def logic() -> dict[str, Any]:
        facts = gather(module.params)
        if facts["nvml_error"]:
            module.warn(f"NVIDIA GPUs are listed without their details. {facts['nvml_error']}.")
        return {"changed": False, "ansible_facts": {"accelerators": facts}}

    run_module(module, logic)


if __name__ == "__main__":
    main()
