---
- name: Plan the features
  gpufleet.cluster.slurm_membership:
    settings: "{{ _fleet.settings }}"
    publish: "{{ _fleet.tags }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  check_mode: true
  changed_when: _fleet.check_mode and _fleet_result is changed
  register: _fleet_result
