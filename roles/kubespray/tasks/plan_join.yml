---
- name: Try kubespray's inventory and logins
  gpufleet.cluster.kubespray_membership:
    settings: "{{ _fleet.settings }}"
    cluster: "{{ _fleet.cluster }}"
    join: "{{ _fleet.candidates }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  check_mode: true
  changed_when: _fleet.check_mode and _fleet_result is changed
  register: _fleet_result
