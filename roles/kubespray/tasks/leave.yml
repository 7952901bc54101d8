---
- name: Remove the nodes with kubespray
  gpufleet.cluster.kubespray_membership:
    settings: "{{ _fleet.settings }}"
    cluster: "{{ _fleet.cluster }}"
    leave: "{{ _fleet.nodes }}"
  delegate_to: "{{ _fleet.settings.controller }}"
  become: "{{ _fleet.cluster.become }}"
  register: _fleet_result
