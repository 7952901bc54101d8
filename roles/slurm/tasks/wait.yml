---
- name: Wait until the nodes are empty
  gpufleet.cluster.slurm_wait:
    nodes: "{{ _fleet.nodes }}"
    timeout: "{{ _fleet.settings.drain_timeout }}"
    prefix: "{{ _fleet.settings.slurm_prefix }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  register: _fleet_result
