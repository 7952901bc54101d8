---
- name: Grow the group, and close its new nodes
  gpufleet.cluster.hyperpod_step:
    step: provision
    fleet: "{{ _fleet }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  register: _fleet_result

- name: Add the new nodes to the inventory
  ansible.builtin.import_tasks: add_hosts.yml
