---
- name: Take the nodes out of the layout and HiveD
  gpufleet.cluster.openpai_membership:
    settings: "{{ _fleet.settings }}"
    candidates: "{{ _fleet.candidates }}"
    state: absent
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  register: _fleet_result
