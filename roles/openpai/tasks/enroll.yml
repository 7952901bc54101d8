---
- name: Make the nodes OpenPAI's workers
  gpufleet.cluster.openpai_membership:
    settings: "{{ _fleet.settings }}"
    candidates: "{{ _fleet.candidates }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  register: _fleet_result
