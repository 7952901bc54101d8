---
- name: Set the nodes down
  gpufleet.cluster.slurm_drain:
    nodes: "{{ _fleet.nodes }}"
    state: down
    force: true
    timeout: 5m
    prefix: "{{ _fleet.settings.slurm_prefix }}"
    actor: "{{ _fleet.actor }}"
    lock_timeout: "{{ _fleet.settings.lock_timeout }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  register: _fleet_result
