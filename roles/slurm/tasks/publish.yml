---
- name: Set the features
  gpufleet.cluster.slurm_membership:
    settings: "{{ _fleet.settings }}"
    publish: "{{ _fleet.tags }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  register: _fleet_result
