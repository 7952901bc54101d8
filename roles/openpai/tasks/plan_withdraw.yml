---
- name: Plan the layout and HiveD's cells
  gpufleet.cluster.openpai_membership:
    settings: "{{ _fleet.settings }}"
    candidates: "{{ _fleet.candidates }}"
    state: absent
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  check_mode: true
  changed_when: _fleet.check_mode and _fleet_result is changed
  register: _fleet_result
