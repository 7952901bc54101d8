---
- name: Say in Slurm why the nodes stay closed
  gpufleet.cluster.slurm_drain:
    nodes: "{{ _fleet.nodes }}"
    markers: "{{ _fleet.markers }}"
    relabel: true
    wait: false
    prefix: "{{ _fleet.settings.slurm_prefix }}"
    actor: "{{ _fleet.actor }}"
    lock_timeout: "{{ _fleet.settings.lock_timeout }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: true
  register: _fleet_result
