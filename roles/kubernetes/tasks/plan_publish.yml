---
- name: Plan the labels
  gpufleet.cluster.kubernetes_capabilities:
    nodes: "{{ _fleet.tags }}"
    kubeconfig: "{{ _fleet.settings.kubeconfig | default(omit, true) }}"
    context: "{{ _fleet.settings.kubernetes_context | default(omit, true) }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  check_mode: true
  changed_when: _fleet.check_mode and _fleet_result is changed
  register: _fleet_result
