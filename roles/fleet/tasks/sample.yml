---
- name: Read a member's GPUs
  gpufleet.cluster.gpu_preflight:
    checks: [driver]
    in_service: true
    fail_on: never
    nvml_library: "{{ _fleet.settings.preflight.nvml_library | default(omit) }}"
  become: true
  register: _fleet_result
