---
- name: Look for jobs
  gpufleet.cluster.slurm_wait:
    nodes: "{{ _fleet.nodes }}"
    timeout: 0
    prefix: "{{ _fleet.settings.slurm_prefix }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  register: _fleet_result
