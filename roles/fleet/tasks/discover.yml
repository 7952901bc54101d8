---
- name: List the accelerators
  gpufleet.cluster.accelerator_facts:
    pci_ids: "{{ _fleet.settings.pci_ids }}"
    nvml_library: "{{ _fleet.settings.preflight.nvml_library | default(omit) }}"
    timeout: "{{ _fleet.settings.preflight.timeout | default(omit) }}"
  become: "{{ omit if _fleet.workflow == 'preflight' else true }}"
  register: _fleet_result
