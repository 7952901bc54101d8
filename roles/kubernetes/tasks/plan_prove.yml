---
- name: Check that a smoke pod can run
  gpufleet.cluster.kubernetes_prove:
    settings: "{{ _fleet.settings }}"
    candidates: "{{ _fleet.candidates }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  check_mode: true
  register: _fleet_result
