---
- name: Recheck the nodes, and delete their instances
  gpufleet.cluster.hyperpod_step:
    step: withdraw
    fleet: "{{ _fleet }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  register: _fleet_result
