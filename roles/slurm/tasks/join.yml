---
- name: Add the nodes to the configuration
  gpufleet.cluster.slurm_membership:
    settings: "{{ _fleet.settings }}"
    join: "{{ _fleet.candidates }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  register: _fleet_result
