---
- name: Take the nodes out of Slurm and its files
  gpufleet.cluster.slurm_membership:
    settings: "{{ _fleet.settings }}"
    leave: "{{ _fleet.nodes }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  register: _fleet_result
