---
- name: Check that the nodes can be emptied
  ansible.builtin.import_role:
    name: gpufleet.cluster.kubernetes
    tasks_from: check_leave
    rolespec_validate: false
  ignore_errors: true  # noqa: ignore-errors The next task takes over its failures, and plans for the other nodes.

- name: Try kubespray's inventory and logins
  gpufleet.cluster.kubespray_membership:
    settings: "{{ _fleet.settings }}"
    cluster: "{{ _fleet.cluster }}"
    leave: "{{ _fleet.nodes }}"
    drain_check: "{{ _fleet_result }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  check_mode: true
  changed_when: _fleet.check_mode and _fleet_result is changed
  register: _fleet_result
