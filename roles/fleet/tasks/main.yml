---
- name: Read the fleet_* variables
  gpufleet.cluster.fleet_begin:
    workflow: "{{ _fleet_workflow }}"

- name: Leave the other hosts out
  ansible.builtin.meta: end_play
